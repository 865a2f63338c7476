"""Fit one iteration's read-out."""

from pathlib import Path
from typing import Any

from patchforest import records
from patchforest.classify.readout import FittedReadout, fit_readout
from patchforest.forest.sample import Sample
from patchforest.forest.trees import Forest
from patchforest.stages.files import maybe, training
from patchforest.topics.classes import SoftLabels


def run(
    out: Path,
    split: Path,
    sample: Path,
    forest: Path,
    previous: Path | None,
    soft_labels: Path | None,
    settings: dict[str, Any],
    shards: list[Path],
) -> None:
    train, images = training(split, shards)
    codebook = records.load(forest, Forest), records.load(sample, Sample)
    before = maybe(previous, FittedReadout), maybe(soft_labels, SoftLabels)
    fitted = fit_readout(
        *codebook, images, train.labels, train.groups, *before, settings, out.parent
    )
    records.save(out, fitted)
