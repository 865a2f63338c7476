"""Assemble the model of the first iteration whose soft labels have settled, or else the last."""

from collections.abc import Iterable

from patchforest.data.split import Split
from patchforest.features.store import Store
from patchforest.method.assemble import Iteration
from patchforest.method.model import Model
from patchforest.method.topics.classes import has_settled
from patchforest.settings.stages import InspectionSettings


def run(
    split: Split,
    store: Store,
    iterations: Iterable[Iteration],
    tolerance: float,
    settings: InspectionSettings,
) -> Model:
    for iteration in iterations:
        if iteration.soft_labels and has_settled(iteration.soft_labels.change, tolerance):
            break
    return iteration.model(split, store.description, settings.min_recall)
