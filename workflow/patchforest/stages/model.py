"""Assemble the model of the iteration that is delivered."""

from pathlib import Path
from typing import Any

from patchforest import records
from patchforest.assemble import assemble
from patchforest.classify.readout import FittedReadout
from patchforest.data.split import Split
from patchforest.features.store import Store
from patchforest.forest.trees import Forest
from patchforest.model import Model
from patchforest.stages.files import maybe
from patchforest.topics.classes import FittedTopics, SoftLabels, has_settled


def run(
    out: Path, split: Path, iterations: list[dict[str, Any]], tolerance: float, shards: list[Path]
) -> None:
    changes = [records.load(parts["soft_labels"], SoftLabels).change for parts in iterations]
    settled = (i for i, change in enumerate(changes) if has_settled(change, tolerance))
    parts = iterations[next(settled, -1)]
    model_of(parts, records.load(split, Split), Store(shards)).save(out)


def model_of(parts: dict[str, Any], split: Split, store: Store) -> Model:
    return assemble(
        split.classes,
        split.labels,
        store.settings,
        parts["iteration"],
        records.load(parts["forest"], Forest),
        records.load(parts["topics"], FittedTopics),
        maybe(parts["readout"], FittedReadout),
    )
