"""Fit one iteration's topics."""

from pathlib import Path
from typing import Any

from patchforest import records
from patchforest.classify.verdicts import Verdicts
from patchforest.data.split import Split
from patchforest.stages.files import maybe
from patchforest.topics.classes import Encoding, FittedTopics, SoftLabels
from patchforest.topics.fit import fit_topics


def run(
    out: Path,
    split: Path,
    encoding: Path,
    readout: Path | None,
    previous: Path | None,
    soft_labels: Path | None,
    settings: dict[str, Any],
    seed: int,
) -> None:
    words, labels = records.load(encoding, Encoding), records.load(split, Split).labels
    verdicts = records.load(readout, Verdicts, "verdicts") if readout else None
    before = maybe(previous, FittedTopics), maybe(soft_labels, SoftLabels)
    records.save(out, fit_topics(words, labels, verdicts, *before, settings, seed))
