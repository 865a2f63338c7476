"""Fitting ridge regression to whatever labels there are, and calibrating it."""

import numpy as np

from patchforest.arrays import UNLABELED, Bools, Floats, Ints, one_hot, softmax
from patchforest.classify.calibrate import fit_temperature
from patchforest.classify.folds import deal_folds
from patchforest.classify.ridge import Ridge
from patchforest.classify.selftrain import balanced_targets, self_train
from patchforest.classify.verdicts import Verdicts

HIDING_FOLDS = 5


def teach(ridge: Ridge, labels: Ints, groups: Ints) -> tuple[Floats, Floats, float, Verdicts]:
    """The weights, the bias, the temperature, and the verdicts on the training images."""
    learn = _self_trained if (labels == UNLABELED).any() else _supervised
    targets, temperature, verdicts = learn(ridge, labels, groups)
    return *ridge.solve(targets), temperature, verdicts


def _supervised(ridge: Ridge, labels: Ints, groups: Ints) -> tuple[Floats, float, Verdicts]:
    known = one_hot(labels)
    targets = balanced_targets(known)
    scores = ridge.scores(targets, groups).held_out
    fair = _has_classmate(labels, groups)
    temperature = fit_temperature(scores, labels, fair)
    held_out, need = softmax(scores / temperature), np.zeros(len(labels))
    return targets, temperature, Verdicts(known, held_out, scores, need, temperature)


def _self_trained(ridge: Ridge, labels: Ints, groups: Ints) -> tuple[Floats, float, Verdicts]:
    """Trial 0 is the real one. Each further trial hides a fifth of the labels, to be scored."""
    labeled, known = labels != UNLABELED, one_hot(labels)
    fold = np.full(len(labels), -1)
    fold[labeled] = deal_folds(labels[labeled], groups[labeled], HIDING_FOLDS)
    trials = [known, *(known * (fold != number)[:, None] for number in range(fold.max() + 1))]
    result = self_train(ridge, np.stack(trials))
    unseen = fold + 1, np.arange(len(labels))  # for each image, a trial without its label
    fair = labeled & _has_classmate(labels, fold)
    held_out, fitted = result.scores.held_out[unseen], result.scores.fitted[unseen]
    temperature = fit_temperature(held_out, labels, fair)
    verdicts = Verdicts(
        result.soft_labels[0],
        softmax(held_out / temperature),
        result.consensus[unseen],
        -result.consensus[0].max(axis=1),
        fit_temperature(fitted, labels, fair),
    )
    return result.targets[0], temperature, verdicts


def _has_classmate(labels: Ints, parts: Ints) -> Bools:
    """Whether an image's class is still known when the image's part is left out."""
    classes, n_parts = np.unique(np.unique(np.c_[labels, parts], axis=0)[:, 0], return_counts=True)
    return np.isin(labels, classes[n_parts > 1])
