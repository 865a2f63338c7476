"""What the read-out makes of its own training images."""

from dataclasses import dataclass

from patchforest.arrays import Floats


@dataclass(frozen=True)
class Verdicts:
    """Each array is (training images, classes)."""

    soft_labels: Floats  # one-hot for a labelled image
    held_out: Floats  # probabilities, reached without the image's own label
    evidence: Floats  # scores that rank doubtful labels
    need: Floats  # (training images,) the higher, the more a label would teach
    # A model fits its unlabelled images' soft labels closely, and so is too sure of them. Their
    # probabilities are calibrated apart, at this temperature.
    pool_temperature: float
