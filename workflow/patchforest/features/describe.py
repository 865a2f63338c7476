"""From pixels to patches, for either descriptor."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from patchforest.arrays import Bytes
from patchforest.features import sift, tone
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


def describer(settings: Mapping[str, Any]) -> Callable[[Sequence[Bytes]], list[Patches]]:
    """The function that describes a batch of images. It may be called from several threads."""
    if settings["descriptor"] == "dinov2":
        from patchforest.features.dinov2 import Dinov2

        return Dinov2(settings).describe
    geometry = settings["bin_sizes"], settings["steps"], settings["root_sift"], settings["colour"]
    return lambda batch: [sift_patches(pixels, *geometry) for pixels in batch]
