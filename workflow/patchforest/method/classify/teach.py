"""Fitting ridge regression to whatever labels there are, and calibrating it."""

import numpy as np

from patchforest.core import parallel
from patchforest.core.arrays import UNLABELED, Bools, Floats, Ints, one_hot, softmax
from patchforest.method.classify.balance import balanced_targets, restraint, rival_handicap
from patchforest.method.classify.calibrate import fit_temperature
from patchforest.method.classify.folds import deal_folds
from patchforest.method.classify.opinions import Opinions
from patchforest.method.classify.ridge import Ridge
from patchforest.method.classify.selftrain import Lesson, self_train

HIDING_FOLDS = 5


def teach(ridge: Ridge, labels: Ints, groups: Ints) -> tuple[Floats, Floats, float, Opinions]:
    """The weights, the bias, the temperature, and the opinions on the training images."""
    pool = labels == UNLABELED
    lesson, fair = (_self_trained if pool.any() else _supervised)(ridge, labels, groups)
    shift = restraint(lesson.scores.held_out, labels)
    held_out = lesson.scores.held_out + shift
    temperature = fit_temperature(held_out, labels, fair)
    # A held-out score lacked one of its class's m labels, which a new image has.
    per_class = (~pool).sum() / (labels.max() + 1)
    sharpening = per_class / (per_class + 1) if fair.any() else 1.0
    fitted = fit_temperature(lesson.scores.fitted + shift, labels, fair) if pool.any() else 0
    opinions = Opinions(
        lesson.soft_labels,
        softmax(held_out / temperature),
        held_out + temperature * rival_handicap(labels),
        held_out.mean(axis=1) - held_out.max(axis=1),
        float(sharpening * (fitted or temperature)),
    )
    weights, bias = ridge.solve(lesson.targets)
    return weights, bias + shift, float(sharpening * temperature), opinions


def _supervised(ridge: Ridge, labels: Ints, groups: Ints) -> tuple[Lesson, Bools]:
    """The lesson, and which images' held-out scores are fair: their class was still known."""
    known = one_hot(labels)
    targets = balanced_targets(known)
    return Lesson(known, targets, ridge.scores(targets, groups)), _has_classmate(labels, groups)


def _self_trained(ridge: Ridge, labels: Ints, groups: Ints) -> tuple[Lesson, Bools]:
    """Likewise. A labelled image's scores come from a trial with its fold's labels hidden."""
    labeled, n_classes = labels != UNLABELED, labels.max() + 1
    fold = np.full(len(labels), -1)
    fold[labeled] = deal_folds(labels[labeled], groups[labeled], HIDING_FOLDS)
    hidden = [fold == number for number in range(fold.max() + 1)]
    trials = [labels, *(np.where(rows, UNLABELED, labels) for rows in hidden)]
    lessons = parallel.each(lambda visible: self_train(ridge, visible, groups, n_classes), trials)
    lesson = next(lessons)
    for rows, trial in zip(hidden, lessons, strict=True):
        lesson.scores.held_out[rows] = trial.scores.held_out[rows]
        lesson.scores.fitted[rows] = trial.scores.fitted[rows]
    return lesson, labeled & _has_classmate(labels, fold)


def _has_classmate(labels: Ints, parts: Ints) -> Bools:
    """Whether an image's class is still known when the image's part is left out."""
    classes, n_parts = np.unique(np.unique(np.c_[labels, parts], axis=0)[:, 0], return_counts=True)
    return np.isin(labels, classes[n_parts > 1])
