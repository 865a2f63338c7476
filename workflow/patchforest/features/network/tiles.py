"""Running the network on a large picture tile by tile.

Attention costs the square of the number of patches, so a tile has a limited number. Tiles overlap,
and only their cores are kept: a token at a tile's cut edge would take the cut for a feature.
"""

from collections.abc import Callable, Iterator
from itertools import pairwise, product
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from patchforest.core.arrays import Bytes, Floats
from patchforest.features.tokens import PATCH_LAYERS, as_bytes, centre_of, merged, statistics

if TYPE_CHECKING:
    from patchforest.features.network.session import Tokens

SIDE = 28  # patches along a tile's core, at most
MARGIN = 2  # patches around it

Run = Callable[[Bytes, tuple[int, int]], "Tokens"]


def tiled(run: Run, pixels: Bytes, grid: tuple[int, int], px: int) -> tuple[Bytes, Floats]:
    """The patches' descriptors, and the whole picture's statistics. A patch is `px` wide."""
    descriptors = np.empty((0, *grid), np.uint8)
    parts: list[Floats] = []
    sizes, centre = [], []
    for core, classes, patches in _cores(run, pixels, grid, px):
        described = as_bytes(patches[PATCH_LAYERS]).reshape(-1, *patches.shape[1:3])
        if not parts:
            descriptors = np.empty((len(described), *grid), np.uint8)
        descriptors[:, core[0], core[1]] = described
        parts.append(statistics(classes, patches))
        sizes.append(described[0].size)
        centre.append(patches[:, centre_of(grid)[core]].sum(axis=1))
    whole = merged(np.array(parts), np.array(sizes), np.sum(centre, 0) / centre_of(grid).sum())
    return descriptors.reshape(len(descriptors), -1), whole


def _cores(
    run: Run, pixels: Bytes, grid: tuple[int, int], px: int
) -> Iterator[tuple[tuple[slice, slice], Floats, Floats]]:
    """Each core's rows and columns, its tile's class tokens, and its own tokens."""
    size = grid[1] * px, grid[0] * px
    pixels = np.asarray(Image.fromarray(pixels).resize(size, Image.Resampling.BICUBIC))
    counts = (1, 1) if grid[0] * grid[1] <= SIDE**2 else [-(-n // SIDE) for n in grid]
    cuts = [pairwise([i * n // k for i in range(k + 1)]) for n, k in zip(grid, counts, strict=True)]
    for (top, bottom), (left, right) in product(*cuts):
        y, x = max(top - MARGIN, 0), max(left - MARGIN, 0)
        tile = pixels[y * px : (bottom + MARGIN) * px, x * px : (right + MARGIN) * px]
        tokens = run(tile, (tile.shape[0] // px, tile.shape[1] // px))
        kept = tokens.patches[:, top - y : bottom - y, left - x : right - x]
        yield (slice(top, bottom), slice(left, right)), tokens.classes, kept
