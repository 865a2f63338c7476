"""Grow one iteration's forest."""

from patchforest.data.split import Split
from patchforest.method.forest.codebook import grow_codebook
from patchforest.method.forest.sample import Sample
from patchforest.method.forest.trees import Forest
from patchforest.method.topics.classes import SoftLabels
from patchforest.settings.stages import ForestSettings


def run(
    split: Split,
    sample: Sample,
    soft_labels: SoftLabels | None,
    settings: ForestSettings,
    patch_feedback: bool | None,
    seed: int,
    number: int,
) -> Forest:
    taught = soft_labels if patch_feedback else None
    return grow_codebook(sample, split.labels, taught, settings, seed, number)
