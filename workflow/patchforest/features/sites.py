"""A picture on one grid, with one vector at each site: what evidence is looked for in.

The network's tokens are sites as they are. SIFT's scales are brought onto one grid and laid side by
side. Of each scale a site keeps the tone, and the gradients by orientation alone: a flaw has no
fixed layout within a patch.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from patchforest.core import parallel
from patchforest.core.arrays import Bytes, Floats
from patchforest.features.patches import Patches

STEP = 8  # px between SIFT's sites
_MOST_GRIDS = 45  # a composite and eight bands, at five scales
_BINS, _ORIENTATIONS = 16, 8  # of a SIFT descriptor, which the tone follows
_TONE = 8  # against a sum over the bins
_CHUNK = 2048  # sites held as floats at a time


@dataclass(frozen=True)
class Sites:
    values: Bytes | Floats  # (parts, width, sites), row by row; a part is a layer of the network
    shape: tuple[int, int]  # rows, columns

    def chunks(self) -> Iterator[Floats]:
        for part in parallel.slices(self.values.shape[2], _CHUNK):
            yield self.values[..., part].astype(np.float32)


def sites_of(patches: Patches) -> Sites:
    if tokens := patches.tokens:
        width, grid = np.shape(patches.whole)[-1], tokens.grids[0]  # type: ignore[arg-type]
        return Sites(tokens.descriptors.reshape(-1, width, len(tokens)), (grid.rows, grid.columns))
    rows, columns = (max(round(length / STEP), 1) for length in patches.shape)
    gradients, tone = np.split(patches.descriptors, [_BINS * _ORIENTATIONS])
    sums = gradients.reshape(_BINS, _ORIENTATIONS, -1).sum(axis=0, dtype=np.uint16)
    summary = np.vstack([sums, tone * np.float32(_TONE)]).T
    scales = []
    for grid, picture in zip(patches.grids[:_MOST_GRIDS], patches.by_grid(summary), strict=False):
        if (n := STEP // grid.step) > 1:
            picture = np.asarray(cv2.blur(np.ascontiguousarray(picture), (n, n)), np.float32)
        scales.append(picture[grid.nearest(patches.shape, (rows, columns))])
    values = np.concatenate(scales, axis=-1).reshape(rows * columns, -1).T
    return Sites(values[None], (rows, columns))
