"""Smoothing and resizing maps of floats."""

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter

from patchforest.core.arrays import Floats

_FILTERS = Image.Resampling
AREA, LINEAR, CUBIC = _FILTERS.BOX, _FILTERS.BILINEAR, _FILTERS.BICUBIC


def blurred(maps: Floats, sigma: float) -> Floats:
    """Over the last two axes. The border is mirrored, so it neither glows nor fades."""
    return gaussian_filter(maps, sigma, mode="reflect", axes=(-2, -1))


def resized(values: Floats, shape: tuple[int, ...], how: Image.Resampling) -> Floats:
    image = Image.fromarray(np.ascontiguousarray(values, np.float32))
    return np.array(image.resize((shape[1], shape[0]), how))
