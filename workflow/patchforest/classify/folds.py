"""Dealing training images into parts."""

import numpy as np

from patchforest.arrays import Ints


def deal_folds(labels: Ints, groups: Ints, n_folds: int) -> Ints:
    """Each image's fold. Groups are dealt whole, class by class, so that folds are alike."""
    order = np.lexsort((groups, labels))
    _, first, number = np.unique(groups[order], return_index=True, return_inverse=True)
    fold = np.empty(len(labels), np.intp)
    fold[order] = np.argsort(np.argsort(first))[number] % n_folds
    return fold
