"""Sparse codes, max-pooled over a spatial pyramid, and a linear SVM (Yang, Yu, Gong and Huang)."""

import numpy as np

from patchforest.baselines.lasso import learn_dictionary, sparse_codes
from patchforest.baselines.svm import fit_svm, linear
from patchforest.baselines.task import Fitted, Task, unit_length
from patchforest.baselines.words import finest_side, pyramid
from patchforest.core.arrays import Floats, unit_rows
from patchforest.features.patches import Patches

DICTIONARY_PATCHES = 50_000


def fit(task: Task) -> Fitted:
    rows, side = task.descriptors(DICTIONARY_PATCHES), finest_side(task)
    bases = learn_dictionary(rows, task.settings.n_codewords, task.seed)
    gram = bases @ bases.T

    def encode(patches: Patches) -> Floats:
        rows, cells = unit_length(patches.descriptors.T), patches.cells(side)
        codes = (sparse_codes(rows[cells == cell], bases, gram) for cell in range(side * side))
        finest = np.array([np.abs(part).max(axis=0, initial=0) for part in codes])
        return unit_rows(np.vstack(pyramid(finest, np.maximum)).ravel())

    return fit_svm(task, encode, linear)
