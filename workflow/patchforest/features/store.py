"""Reading described images from shards.

A shard is an HDF5 file with a dataset `descriptors/<i>` for each image, an `Index` and
`Thumbnails`. Images are known by the digest of their content. Nothing here depends on a label or is
fitted to data.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from patchforest.core import records
from patchforest.core.arrays import Bytes, Floats, Ints
from patchforest.core.errors import InputError
from patchforest.features.patches import Grid, Patches
from patchforest.settings.describing import Description

THUMBNAIL = 48  # px


@dataclass(frozen=True)
class Index:
    digests: list[str]
    reasons: dict[str, str]  # by digest, why an image could not be described
    description: Description
    offsets: Ints  # in the file, so that threads read descriptors without HDF5's global lock
    shapes: Ints  # (images, 4): dimensions, patches, height, width
    grids: Ints  # (images, scales, 4)
    whole: Floats | None


@dataclass(frozen=True)
class Thumbnails:
    """Apart from the index, since only the search for near-copies reads them."""

    thumbnails: Bytes  # (images, THUMBNAIL, THUMBNAIL), grey


class Store:
    description: Description

    def __init__(self, shards: Iterable[Path]) -> None:
        self._places: dict[str, tuple[Path, Index, int]] = {}
        self._thumbnails: dict[Path, Bytes] = {}
        self.reasons: dict[str, str] = {}
        for path in shards:
            index = records.load(path, Index)
            if self._places and self.description != index.description:
                raise InputError(f"The network's weights have changed. Delete {path.parent}.")
            self._places.update((d, (path, index, i)) for i, d in enumerate(index.digests))
            self.reasons |= index.reasons
            self.description = index.description

    def thumbnail(self, digest: str) -> Bytes:
        path, _, i = self._places[digest]
        if path not in self._thumbnails:
            self._thumbnails[path] = records.load(path, Thumbnails).thumbnails
        return self._thumbnails[path][i]

    def patches(self, digest: str) -> Patches:
        path, index, i = self._places[digest]
        n_dimensions, n, height, width = index.shapes[i].tolist()
        descriptors = np.empty((n_dimensions, n), np.uint8)
        with path.open("rb") as file:
            file.seek(index.offsets[i])
            if file.readinto(descriptors.data) < descriptors.size:
                raise InputError(f"{path} is cut short. Run again, and it will be rebuilt.")
        grids = tuple(Grid(*row) for row in index.grids[i].tolist())
        whole = None if index.whole is None else index.whole[i]
        return Patches(descriptors, (height, width), grids, whole)

    def images(self, digests: Sequence[str]) -> "StoredImages":
        return StoredImages(self, digests)


@dataclass(frozen=True)
class StoredImages:
    store: Store
    digests: Sequence[str]

    def __len__(self) -> int:
        return len(self.digests)

    def __getitem__(self, index: int, /) -> Patches:
        return self.store.patches(self.digests[index])
