"""Assemble the model of the first iteration whose soft labels have settled, or else the last."""

from collections.abc import Iterable, Mapping

from patchforest.data.split import Split
from patchforest.features.store import Store
from patchforest.method.assemble import Iteration
from patchforest.method.model import Model
from patchforest.method.topics.classes import has_settled


def run(
    split: Split,
    store: Store,
    iterations: Iterable[Iteration],
    tolerance: float,
    min_recall: Mapping[str, float] | None,
) -> Model:
    for iteration in iterations:
        if iteration.soft_labels and has_settled(iteration.soft_labels.change, tolerance):
            break
    return iteration.model(split, store.description, min_recall)
