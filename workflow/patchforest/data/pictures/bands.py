"""Showing any number of channels as one colour picture."""

import numpy as np

from patchforest.core.arrays import Bytes


def composite(pixels: Bytes) -> Bytes:
    """Give each band a hue, evenly round the circle from red. Grey and RGB stay as they are."""
    if pixels.ndim == 2 or pixels.shape[2] == 3:
        return pixels
    n = pixels.shape[2]
    apart = abs((np.arange(n)[:, None] / n - np.arange(3) / 3 + 0.5) % 1 - 0.5)  # in turns
    weights = np.maximum(1 - 3 * apart, 0)
    return np.rint(pixels @ (weights / weights.sum(axis=0)).astype(np.float32)).astype(np.uint8)
