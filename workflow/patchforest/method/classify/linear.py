"""The fitted read-out: a pooled vector, standardised, times a weight for each class."""

from dataclasses import dataclass

import numpy as np

from patchforest.core.arrays import Floats
from patchforest.features.patches import Patches
from patchforest.method.classify.familiar import Familiarity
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
    familiarity: Familiarity | None = None  # format 1 has none

    def assess(self, patches: Patches) -> tuple[Floats, float]:
        """An image's scores, and its unfamiliarity."""
        vector, known = self.pooling.vector(patches), self.familiarity
        outline = vector[known.dimensions] if known else vector
        scores = self.weights @ standardize(vector, self.scale, self.mean) + self.bias
        return scores, known.unfamiliarity(outline, scores, patches.contrast) if known else 0.0
