"""The fitted read-out: a pooled vector, standardised, times a weight for each class."""

from dataclasses import dataclass

import numpy as np

from patchforest.core.arrays import Floats
from patchforest.features.patches import Patches
from patchforest.method.classify.pooling import Pooling


def standardize(vector: Floats, scale: Floats, mean: Floats) -> Floats:
    """Weigh the blocks, centre, and scale to unit length, in place."""
    vector *= scale
    vector -= mean
    vector /= max(float(np.linalg.norm(vector)), 1e-4)  # shorter than that is rounding
    return vector


@dataclass(frozen=True)
class Readout:
    pooling: Pooling
    scale: Floats  # (dimensions,) the root of each block's weight, times each leaf's emphasis
    mean: Floats  # (dimensions,)
    weights: Floats  # (classes, dimensions)
    bias: Floats  # (classes,)
    temperature: float

    def scores(self, patches: Patches) -> Floats:
        vector = standardize(self.pooling.vector(patches), self.scale, self.mean)
        return self.weights @ vector + self.bias
