"""Shrinking by area. Pillow's box filter counts a pixel wholly or not at all: that draws edges."""

import numpy as np
from PIL import Image

from patchforest.core.arrays import Bytes, Floats
from patchforest.data.pictures.samples import Size


def shrink(image: Image.Image, size: Size) -> Bytes:
    """Each new pixel is the mean of the area that it covers."""
    if image.size == (2 * size[0], 2 * size[1]):
        return np.array(image.reduce(2))
    planes = []
    for plane in image.split():
        lower = _shrink_rows(np.asarray(plane), size[1])
        narrower = _shrink_rows(np.ascontiguousarray(lower.T), size[0])
        planes.append(np.rint(narrower).astype(np.uint8).T)
    return np.ascontiguousarray(np.dstack(planes) if len(planes) > 1 else planes[0])


def _shrink_rows(values: Bytes | Floats, n: int) -> Floats:
    step = len(values) / n
    starts = step * np.arange(n)[:, None]
    rows = starts.astype(int) + np.arange(int(step) + 2)  # (n, all that a new row can touch)
    shares = (np.minimum(rows + 1, starts + step) - np.maximum(rows, starts)).clip(0) / step
    touched = values.take(rows, axis=0, mode="clip")
    return np.einsum("nk,nkx->nx", shares.astype(np.float32), touched, dtype=np.float32)
