"""Label the sampled patches from one iteration's topics and detector."""

from patchforest.method.evidence.fit import FittedDetector
from patchforest.method.topics.classes import Encoding, FittedTopics, SoftLabels
from patchforest.method.topics.soft_labels import label_patches


def run(
    encoding: Encoding,
    topics: FittedTopics,
    detector: FittedDetector | None,
    soft_labels: SoftLabels | None,
) -> SoftLabels:
    return label_patches(encoding, topics, detector, soft_labels)
