"""Bringing samples of any number type to 8 bits.

A file does not say how much of its range it uses: a 12-bit camera writes 16-bit files, and floats
run to 1 or to 255. The usual full scale that fits the values is taken, so that a picture keeps its
brightness however it was saved. Values on no usual scale are stretched from lowest to highest.
"""

import numpy as np
from numpy.typing import NDArray

from patchforest.errors import InputError

Pixels = NDArray[np.uint8]

CAMERA_DEPTHS = (8, 10, 12, 14, 16)  # bits
FLOAT_SCALES = (1.0, 255.0)
OVERSHOOT = 0.1  # of full scale: resampling and sharpening push floats a little past their range
DARKEST = 1 / 16  # of full scale: floats that stay below it are on some other scale
ROWS_AT_ONCE = 256  # so that a huge picture is never held as float64


def to_8_bits(samples: np.ndarray) -> Pixels:
    """Scale samples to 0..255, keeping their shape. NaN becomes 0."""
    if samples.dtype == np.uint8:
        return samples
    if samples.dtype.kind == "b":
        return samples.astype(np.uint8) * np.uint8(255)
    if samples.dtype.kind not in "iuf":
        raise InputError(f"pixels must be numbers, not {samples.dtype}")
    low, high = _finite_range(samples)
    if samples.dtype.kind == "f":
        for full in FLOAT_SCALES:
            if low >= -OVERSHOOT * full and DARKEST * full < high <= (1 + OVERSHOOT) * full:
                return _stretch(samples, 0, full)
    elif low >= 0:
        for bits in CAMERA_DEPTHS:
            if high < 2**bits:
                return (samples >> (bits - 8)).astype(np.uint8)
    return _stretch(samples, low, high if high > low else low + 1)


def _finite_range(samples: np.ndarray) -> tuple[float, float]:
    low, high = float(samples.min()), float(samples.max())
    if np.isfinite(low) and np.isfinite(high):
        return low, high
    finite = samples[np.isfinite(samples)]
    if not finite.size:
        raise InputError("no pixel has a finite value")
    return float(finite.min()), float(finite.max())


def _stretch(samples: np.ndarray, black: float, white: float) -> Pixels:
    pixels = np.empty(samples.shape, np.uint8)
    for start in range(0, len(samples), ROWS_AT_ONCE):
        rows = slice(start, start + ROWS_AT_ONCE)
        levels = (samples[rows].astype(np.float64) - black) * (255 / (white - black))
        pixels[rows] = np.rint(np.nan_to_num(levels).clip(0, 255))
    return pixels
