"""Grow one iteration's forest."""

from pathlib import Path
from typing import Any

from patchforest import records
from patchforest.data.split import Split
from patchforest.forest.codebook import grow_codebook
from patchforest.forest.sample import Sample
from patchforest.stages.files import maybe
from patchforest.topics.classes import SoftLabels


def run(
    out: Path,
    split: Path,
    sample: Path,
    soft_labels: Path | None,
    settings: dict[str, Any],
    seed: int,
    iteration: int,
) -> None:
    patches, labels = records.load(sample, Sample), records.load(split, Split).labels
    soft = maybe(soft_labels, SoftLabels)
    records.save(out, grow_codebook(patches, labels, soft, settings, seed, iteration))
