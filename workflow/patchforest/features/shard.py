"""Describing images into a shard of the store."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from patchforest.core import records
from patchforest.core.arrays import Bytes
from patchforest.core.errors import InputError
from patchforest.data.pictures.images import Source, measure_images
from patchforest.data.pictures.levels import find_reading
from patchforest.features.extract import Extractor
from patchforest.features.patches import Patches
from patchforest.features.store import THUMBNAIL, Index, Store, Thumbnails
from patchforest.settings.describing import Description


def write_shard(
    path: Path, extractor: Extractor, sources: Sequence[Source], digests: Sequence[str]
) -> None:
    n = len(sources)
    reasons: dict[str, str] = {}
    offsets, thumbnails = np.zeros(n, np.int64), np.zeros((n, THUMBNAIL, THUMBNAIL), np.uint8)
    described: dict[int, tuple] = {}
    with records.create_hdf5(path) as file:
        for i, result in enumerate(extractor.map(_with_thumbnail, sources, "describing")):
            if isinstance(result, InputError):
                reasons[digests[i]] = str(result)
                continue
            patches, thumbnails[i] = result
            stored = file.create_dataset(f"descriptors/{i}", data=patches.descriptors)
            offsets[i] = stored.id.get_offset()
            described[i] = (
                (*patches.descriptors.shape, *patches.shape),
                patches.grids,
                patches.whole,
            )
        # An unusable image's rows repeat another's, and are never read.
        blank = next(iter(described.values()), ((0, 0, 0, 0), (), None))
        shapes, grids, wholes = zip(*(described.get(i, blank) for i in range(n)), strict=True)
        whole = None if blank[2] is None else np.array(wholes, np.float32)
        arrays = offsets, np.array(shapes), np.array(grids), whole
        records.write(file, Index(list(digests), reasons, extractor.description, *arrays))
        records.write(file, Thumbnails(thumbnails))


def describe_into(path: Path, sources: Mapping[str, Source], description: Description) -> Store:
    """Make a store of one shard from images by their digests, with the reading found for them."""
    images, given = list(sources.values()), description.reading
    reading = find_reading(measure_images(images, given), given)
    write_shard(path, Extractor(replace(description, reading=reading)), images, list(sources))
    return Store([path])


def thumbnail_of(pixels: Bytes) -> Bytes:
    grey = Image.fromarray(pixels).convert("L")
    return np.asarray(grey.resize((THUMBNAIL, THUMBNAIL), Image.Resampling.LANCZOS))


def _with_thumbnail(pixels: Bytes, patches: Patches) -> tuple[Patches, Bytes]:
    return patches, thumbnail_of(pixels)
