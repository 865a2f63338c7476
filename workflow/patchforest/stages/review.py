"""Say what the delivered model makes of its own training images."""

from collections.abc import Iterable

import numpy as np

from patchforest.core.arrays import UNLABELED
from patchforest.data.split import Split
from patchforest.features.patches import Subset
from patchforest.features.store import Store
from patchforest.method.assemble import Iteration
from patchforest.method.model import Model
from patchforest.report.outcomes import Review


def run(split: Split, store: Store, model: Model, iterations: Iterable[Iteration]) -> Review:
    delivered = next(iteration for iteration in iterations if iteration.number == model.iteration)
    probabilities, readout = delivered.training_probabilities, delivered.readout
    unlabeled = np.flatnonzero(split.labels == UNLABELED)
    pool = Subset(store.images(split.train_digests), unlabeled)
    temperature = readout.opinions.pool_temperature if readout else None
    answers, unfamiliar = model.answer(pool, temperature), np.zeros(len(split.labels), bool)
    probabilities[unlabeled], unfamiliar[unlabeled] = answers.probabilities, answers.unfamiliar
    if point := model.operating_point:
        labeled = split.labels != UNLABELED
        probabilities[labeled] = point.applied(probabilities[labeled], unfamiliar[labeled])
    if readout:
        return Review(probabilities, readout.opinions.evidence, unfamiliar)
    return Review(probabilities, probabilities)
