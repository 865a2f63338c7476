"""Turning scores into probabilities that mean what they say, and the paper's class thresholds."""

from math import exp

import numpy as np

from patchforest.core.arrays import Bools, Floats, Ints, one_hot, softmax

_LOG_TEMPERATURES = -6.0, 2.0  # ridge scores lie within about 0 to 1


def fit_temperature(scores: Floats, labels: Ints, fair: Bools) -> float:
    """The softmax temperature at which held-out scores are, on average, as sure as they are right.

    Only `fair` rows count: those whose class the scorer knew. The accuracy aimed at is Laplace's
    rule of succession, so a few images that are all right do not claim certainty.
    """
    right = (scores.argmax(axis=1) == labels)[fair]
    accuracy = (right.sum() + 1) / (len(right) + 2)
    judged = scores[fair] if fair.any() else scores
    low, high = _LOG_TEMPERATURES
    for _ in range(20):  # bisection: confidence falls as the temperature rises
        middle = (low + high) / 2
        too_sure = softmax(judged / exp(middle)).max(axis=1).mean() > accuracy
        low, high = (middle, high) if too_sure else (low, middle)
    return exp(middle)


def equal_error_thresholds(p_c_given_d: Floats, labels: Ints) -> Floats:
    """For each class, the `h` at which `p > h` misses as large a share as it wrongly admits."""
    members = one_hot(labels, p_c_given_d.shape[1]) > 0
    return np.array([_equal_error(*pair) for pair in zip(p_c_given_d.T, members.T, strict=True)])


def _equal_error(p: Floats, member: Bools) -> float:
    values = np.unique(p).astype(np.float64)
    if member.all() or not member.any() or len(values) < 2:
        return 0.5
    cuts = (values[:-1] + values[1:]) / 2
    missed, rejected = (
        np.searchsorted(np.sort(side), cuts) / len(side) for side in (p[member], p[~member])
    )
    return float(cuts[np.argmin(np.abs(missed - (1 - rejected)))])
