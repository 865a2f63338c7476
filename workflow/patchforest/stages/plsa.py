"""Fit one iteration's topics."""

from patchforest.data.split import Split
from patchforest.method.classify.readout import FittedReadout
from patchforest.method.topics.classes import Encoding, FittedTopics, SoftLabels
from patchforest.method.topics.fit import fit_topics
from patchforest.settings.stages import TopicSettings


def run(
    split: Split,
    encoding: Encoding,
    readout: FittedReadout | None,
    topics: FittedTopics | None,
    soft_labels: SoftLabels | None,
    settings: TopicSettings,
    seed: int,
) -> FittedTopics:
    opinions = readout.opinions if readout else None
    return fit_topics(encoding, split.labels, opinions, topics, soft_labels, settings, seed)
