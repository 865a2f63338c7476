"""What the read-out makes of its own training images."""

from dataclasses import dataclass

import numpy as np

from patchforest.core.arrays import Bools, Floats


@dataclass(frozen=True)
class Opinions:
    """Each array is (training images, classes)."""

    soft_labels: Floats  # one-hot for a labelled image, and zero for a stray
    held_out: Floats  # probabilities, reached without the image's own label
    evidence: Floats  # scores that rank doubtful labels
    doubts: Floats  # (training images,) how little the best held-out score stands out
    # A model fits its unlabelled images' soft labels closely, and so is too sure of them. Their
    # probabilities are calibrated apart, at this temperature.
    pool_temperature: float

    def with_strays(self, strays: Bools) -> "Opinions":
        """Add rows for the images that were set aside."""

        def widen(values: Floats, filling: float) -> Floats:
            wide = np.empty((len(strays), *values.shape[1:]), values.dtype)
            wide[~strays], wide[strays] = values, filling
            return wide

        return Opinions(
            widen(self.soft_labels, 0),
            widen(self.held_out, 1 / self.held_out.shape[1]),
            widen(self.evidence, 0),
            widen(self.doubts, 0),
            self.pool_temperature,
        )
