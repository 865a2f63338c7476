"""Spatial pyramid matching on k-means words (Lazebnik, Schmid and Ponce)."""

import numpy as np

from patchforest.baselines.svm import fit_svm, intersection
from patchforest.baselines.task import Fitted, Task, unit_length
from patchforest.baselines.words import closeness, finest_side, pyramid_match, vocabulary
from patchforest.core.arrays import Floats
from patchforest.features.patches import Patches


def fit(task: Task) -> Fitted:
    words, side = vocabulary(task), finest_side(task)

    def encode(patches: Patches) -> Floats:
        nearest = closeness(unit_length(patches.descriptors).T, words).argmax(axis=1)
        slots = patches.cells(side) * len(words) + nearest
        counts = np.bincount(slots, minlength=side * side * len(words))
        return pyramid_match(counts.reshape(side * side, -1).astype(np.float32))

    return fit_svm(task, encode, intersection)
