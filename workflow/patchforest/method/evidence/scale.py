"""One scale for all pictures' maps, from the labelled pictures' held-out scores."""

import numpy as np
from scipy.optimize import minimize

from patchforest.core.arrays import Floats, Ints, logistic, roc_area

RANKS = 24  # of a map's values stand for it, the strongest most densely
RAMP = 0.25, 0.7  # of the way from a usual score to the picture's peak: background, and evidence
_RIVALS = 3  # the other classes' weight against a class's own: a glow must be earned
_TELLING = 0.45, 0.62  # ROC areas of a class's peaks: none of its evidence shows, and all of it
_LEAST_CEILING = 0.05
_SLOPES = 0.5, 8.0  # a map is never flat, and its peak is never lost in rounding


def ramp(scores: Floats, usual: float, limits: tuple[float, float] = RAMP) -> Floats:
    """Soft labels of one picture's sites. Their share follows the scores: a speck, or all."""
    way = (scores - usual) / max(scores.max() - usual, 1e-6)
    return np.interp(way, limits, (0, 1)).astype(np.float32)


def profile(scores: Floats) -> Floats:
    """(classes, rows, columns) -> (1 + classes, RANKS): the share of the sites that each rank
    stands for, and each class's score at that rank."""
    n = scores[0].size
    edges = np.r_[0, np.geomspace(1, n, RANKS)]
    ranks = np.minimum((edges[:-1] + edges[1:]) / 2, n - 1).astype(int)
    ranked = np.sort(scores.reshape(-1, n), axis=1)[:, n - 1 - ranks]
    return np.vstack([np.diff(edges) / n, ranked], dtype=np.float32)


def fit_curves(profiles: Floats, labels: Ints, groups: Ints) -> Floats:
    """(images, 1 + classes, RANKS) -> (classes, 3): see `Detector`."""
    shares, curves = profiles[:, 0], []
    for label in range(profiles.shape[1] - 1):
        scores, own = profiles[:, 1 + label], labels == label
        weights = shares / np.where(own, own.sum(), (~own).sum() / _RIVALS)[:, None]
        usual = float(np.average(scores[~own], weights=shares[~own]))
        targets = np.zeros_like(scores)
        targets[own] = [ramp(row, usual) for row in scores[own]]
        tested = len(np.unique(groups[own])) > 1
        ceiling = _ceiling(scores[:, 0], labels, label) if tested else 1
        curves.append([*_regress(np.arcsinh(scores), targets, weights), ceiling])
    return np.array(curves, np.float32)


def class_areas(scores: Floats, labels: Ints) -> Floats:
    """(images, classes) -> each class's ROC area against the rest."""
    return np.array([roc_area(s[labels == c], s[labels != c]) for c, s in enumerate(scores.T)])


def mean_area(scores: Floats, labels: Ints) -> float:
    """How well (images, classes) scores tell each class from the rest, by being high or low."""
    return float(0.5 + abs(class_areas(scores, labels) - 0.5).mean())


def _ceiling(peaks: Floats, labels: Ints, label: int) -> float:
    """A class whose peaks are no higher than the others', as with sound parts, shows nothing."""
    rivals = np.setdiff1d(labels, [label])
    area = np.mean([roc_area(peaks[labels == label], peaks[labels == rival]) for rival in rivals])
    return float(np.interp(area, _TELLING, (_LEAST_CEILING, 1)))


def _regress(x: Floats, targets: Floats, weights: Floats) -> Floats:
    """The slope and offset of a logistic regression."""
    weights = weights.astype(float) / max(np.vdot(weights, targets), 1e-6)

    def loss(line: Floats) -> tuple[float, Floats]:
        logits = line[0] * x.astype(float) + line[1]
        errors = weights * (logistic(logits) - targets)
        value = np.vdot(weights, np.logaddexp(0, logits) - targets * logits)
        return float(value), np.array([np.vdot(errors, x), errors.sum()])

    return minimize(loss, (2, -5), jac=True, bounds=(_SLOPES, (-40, 10))).x
