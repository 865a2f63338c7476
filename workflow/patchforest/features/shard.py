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
    offsets, whole_shape = np.zeros((n, 2), np.int64), None
    thumbnails = np.zeros((n, THUMBNAIL, THUMBNAIL), np.uint8)
    described: dict[int, tuple] = {}
    with records.create_hdf5(path) as file:
        for i, result in enumerate(extractor.map(_with_thumbnail, sources, "describing")):
            if isinstance(result, InputError):
                reasons[digests[i]] = str(result)
                continue
            patches, thumbnails[i] = result
            stored = file.create_dataset(f"descriptors/{i}", data=patches.descriptors)
            offsets[i, 0] = stored.id.get_offset()
            if patches.whole is not None:
                stored = file.create_dataset(f"whole/{i}", data=patches.whole, dtype=np.float32)
                offsets[i, 1], whole_shape = stored.id.get_offset(), list(stored.shape)
            shape = (*patches.descriptors.shape, *patches.shape)
            described[i] = shape, patches.grids, patches.contrast
        # An unusable image's rows repeat another's, and are never read.
        blank = next(iter(described.values()), ((0, 0, 0, 0), (), 0.0))
        rows = zip(*(described.get(i, blank) for i in range(n)), strict=True)
        shapes, grids, contrasts = map(np.array, rows)
        arrays = offsets, shapes, grids, contrasts
        records.write(
            file, Index(list(digests), reasons, extractor.description, *arrays, whole_shape)
        )
        records.write(file, Thumbnails(thumbnails))


def describe_into(folder: Path, sources: Mapping[str, Source], description: Description) -> Store:
    """Make a store of images by their digests, with the reading found for them."""
    images, given = list(sources.values()), description.reading
    description = replace(description, reading=find_reading(measure_images(images, given), given))
    extractors = {folder / f"{part.name}.h5": Extractor(part) for part in description.parts}
    for path, extractor in extractors.items():
        write_shard(path, extractor, images, list(sources))
    return Store(extractors)


def thumbnail_of(pixels: Bytes) -> Bytes:
    grey = Image.fromarray(pixels).convert("L")
    return np.asarray(grey.resize((THUMBNAIL, THUMBNAIL), Image.Resampling.LANCZOS))


def _with_thumbnail(pixels: Bytes, patches: Patches) -> tuple[Patches, Bytes]:
    return patches, thumbnail_of(pixels)
