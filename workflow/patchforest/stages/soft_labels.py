"""Label the sampled patches from one iteration's topics."""

from patchforest.method.topics.classes import Encoding, FittedTopics, SoftLabels
from patchforest.method.topics.soft_labels import label_patches


def run(encoding: Encoding, topics: FittedTopics, soft_labels: SoftLabels | None) -> SoftLabels:
    return label_patches(encoding, topics, soft_labels)
