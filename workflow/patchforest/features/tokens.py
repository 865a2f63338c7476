"""What is kept of a network's tokens.

An image's `whole` is (views, layers, statistics, width). The first view is the picture; one of many
channels has a further view for each. The last layer knows objects, and the earlier ones textures.
"""

from collections.abc import Sequence
from functools import partial
from math import sqrt

import numpy as np

from patchforest.core.arrays import Bools, Bytes, Floats, Ints, unit_rows

DEPTHS: Sequence[float] = (0.25, 0.5, 0.75, 1.0)  # layers 3, 6, 9 and 12 of the small network
PATCH_LAYERS = slice(1, 4)  # of those, the ones whose tokens are kept as patches
STATISTICS = ("class token", "mean", "deviation", "maximum", "minimum", "mean of the centre")
LEVELS = 12  # for a token's root mean square; middle layers have dimensions of ten times that


def grid_of(shape: Sequence[int], n_patches: float) -> tuple[int, int]:
    """Rows and columns of about `n_patches` in all, in the proportions of `shape`."""
    stretch = max(shape[:2]) / min(shape[:2])
    short, long = sqrt(n_patches / stretch), min(sqrt(n_patches * stretch), n_patches)
    rows, columns = (short, long) if shape[0] <= shape[1] else (long, short)
    return max(round(rows), 1), max(round(columns), 1)


def statistics(classes: Floats, patches: Floats) -> Floats:
    """(layers, width) and (layers, rows, columns, width) -> (layers, statistics, width)."""
    centre = patches[:, centre_of(patches.shape[1:3])]
    pooled = [pool(patches, axis=(1, 2)) for pool in (np.mean, np.std, np.max, np.min)]
    return np.stack([classes, *pooled, centre.mean(axis=1)], axis=1)


def centre_of(grid: Sequence[int]) -> Bools:
    """(rows, columns): the middle half of each."""
    rows, columns = grid
    centre = np.zeros(grid, bool)
    centre[rows // 4 : rows - rows // 4, columns // 4 : columns - columns // 4] = True
    return centre


def merged(tiles: Floats, sizes: Ints, centre: Floats) -> Floats:
    """The `statistics` of a picture from those of its tiles, which have `sizes` patches."""
    classes, means, deviations, maxima, minima, _ = np.moveaxis(tiles, 2, 0)
    average = partial(np.average, axis=0, weights=sizes)
    deviation = np.sqrt(average(deviations**2 + (means - average(means)) ** 2))
    parts = average(classes), average(means), deviation, maxima.max(0), minima.min(0), centre
    return np.stack(parts, axis=1, dtype=np.float32)


def class_and_mean(whole: Floats) -> Floats:
    """(layers, 2 * width): the picture's class token and mean token, each of unit length."""
    return unit_rows(whole[0, :, :2]).reshape(whole.shape[1], -1)


def as_bytes(tokens: Floats, levels: int = LEVELS) -> Bytes:
    """(layers, rows, columns, width) -> (layers * width, patches), with 128 for zero."""
    scaled = unit_rows(tokens) * (levels * tokens.shape[-1] ** 0.5) + 128.5
    by_dimension = scaled.clip(0, 255).astype(np.uint8).transpose(0, 3, 1, 2)
    return np.ascontiguousarray(by_dimension.reshape(len(tokens) * tokens.shape[-1], -1))
