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
    need: Floats  # (training images,) the higher, the more a label would teach
    # A model fits its unlabelled images' soft labels closely, and so is too sure of them. Their
    # probabilities are calibrated apart, at this temperature.
    pool_temperature: float

    def with_strays(self, strays: Bools) -> "Opinions":
        """Add rows for the images that were set aside.

        A stray may be rubbish or a class that nobody named. So strays are spread evenly among the
        images to label, where they neither vanish nor crowd out the rest.
        """

        def widen(values: Floats, filling: Floats | float) -> Floats:
            wide = np.empty((len(strays), *values.shape[1:]), values.dtype)
            wide[~strays], wide[strays] = values, filling
            return wide

        return Opinions(
            widen(self.soft_labels, 0),
            widen(self.held_out, 1 / self.held_out.shape[1]),
            widen(self.evidence, 0),
            widen(self.need, np.quantile(self.need, np.linspace(1, 0, strays.sum()))),
            self.pool_temperature,
        )
