"""From pixels to SIFT patches at several scales."""

from collections.abc import Sequence
from math import ceil, sqrt

import numpy as np

from patchforest.core.arrays import Bytes, Floats
from patchforest.data.pictures.bands import composite
from patchforest.features.dense import sift, tone
from patchforest.features.patches import Patches

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)  # ITU-R 601


def sift_patches(
    pixels: Bytes, bin_sizes: Sequence[int], steps: Sequence[int], root: bool, colour: bool
) -> Patches:
    """Describe a grey or RGB image at every scale."""
    if min(pixels.shape[:2]) < 2:  # a gradient needs two pixels
        pixels = pixels.repeat(2, axis=0).repeat(2, axis=1)
    grey = np.ascontiguousarray(pixels @ _LUMA if pixels.ndim == 3 else pixels, np.float32)
    grids = tuple(sift.sift_grid(grey.shape, *pair) for pair in zip(bin_sizes, steps, strict=True))
    n = sum(grid.rows * grid.columns for grid in grids)
    descriptors = np.empty((sift.DIMENSIONS + colour * tone.DIMENSIONS, n), np.uint8)
    sift.dense_sift(grey, grids, root, descriptors)
    if colour:
        tone.dense_tone(pixels, grey, grids, descriptors[sift.DIMENSIONS :])
    return Patches(descriptors, (grey.shape[0], grey.shape[1]), grids)


def band_patches(
    pixels: Bytes, bin_sizes: Sequence[int], steps: Sequence[int], root: bool, colour: bool
) -> Patches:
    """Describe the bands' composite, and then each band, so that no band can drown another.

    The bands' grids are coarser, and hold at most twice the composite's patches between them.
    """
    n = pixels.shape[2]
    coarse = [step * ceil(sqrt(n / 2)) for step in steps]
    parts = [sift_patches(composite(pixels), bin_sizes, steps, root, colour)]
    for band in range(n):
        parts.append(sift_patches(pixels[..., band], bin_sizes, coarse, root, colour))
        if colour:
            tone.tint(parts[-1].descriptors, band / n)
    grids = tuple(grid for part in parts for grid in part.grids)
    return Patches(np.hstack([part.descriptors for part in parts]), parts[0].shape, grids)


def sift_centres(patches: Patches) -> Floats:
    """Each patch's x and y, where the centre of the top left pixel is (0, 0)."""
    parts = []
    for grid in patches.grids:
        top, left = sift.first_bin(patches.shape, grid)
        middle = (sift.SIDE - 1) / 2 * grid.size / sift.SIDE
        centres = np.empty((grid.rows, grid.columns, 2), np.float32)
        centres[..., 0] = left + middle + grid.step * np.arange(grid.columns)
        centres[..., 1] = top + middle + grid.step * np.arange(grid.rows)[:, None]
        parts.append(centres.reshape(-1, 2))
    return np.concatenate(parts)
