"""Label the sampled patches from one iteration's topics."""

from pathlib import Path

from patchforest import records
from patchforest.stages.files import maybe
from patchforest.topics.classes import Encoding, FittedTopics, SoftLabels
from patchforest.topics.soft_labels import label_patches


def run(out: Path, encoding: Path, topics: Path, previous: Path | None) -> None:
    inputs = records.load(encoding, Encoding), records.load(topics, FittedTopics)
    records.save(out, label_patches(*inputs, maybe(previous, SoftLabels)))
