"""The operating point: catching at least a given share of some classes' pictures.

A picture is caught if it gets any of the named classes, so naming several does not set them against
each other. Each named class's score is shifted until enough of its held-out pictures beat every
class that is not named.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from patchforest.core.arrays import TINY, Bools, Floats, Ints, softmax
from patchforest.core.errors import InputError


@dataclass(frozen=True)
class OperatingPoint:
    min_recall: Floats  # (classes,) in percent; 0 for a class that is not named
    shifts: Floats  # (classes,) added to the log-probabilities

    def applied(self, probabilities: Floats, unfamiliar: Bools) -> Floats:
        """An unfamiliar picture is never passed."""
        logits = _logs(probabilities) + self.shifts
        return softmax(np.where(unfamiliar[:, None] & (self.min_recall == 0), -np.inf, logits))


def check_named(min_recall: Mapping[str, float] | None, classes: Sequence[str]) -> None:
    for name in min_recall or ():
        if name not in classes:
            raise InputError(
                f"'min_recall' names {name!r}, which is not one of the classes: "
                f"{', '.join(classes)}. Write it as in min_recall={{{classes[0]}:95}}."
            )
    if min_recall and len(min_recall) == len(classes):
        raise InputError("'min_recall' names every class. Leave out the one that may be passed.")


def fit_operating_point(held_out: Floats, labels: Ints, min_recall: Floats) -> OperatingPoint:
    """`held_out` are the labelled images' probabilities."""
    logs, named = _logs(held_out), min_recall > 0
    margins = logs - logs[:, ~named].max(axis=1, keepdims=True)
    shifts = np.zeros(len(named), np.float32)
    for label in np.flatnonzero(named):
        own, others = margins[labels == label, label], margins[~named[labels], label]
        shifts[label] = -_limit(own, others, 1 - min_recall[label] / 100)
    return OperatingPoint(min_recall, shifts)


def _limit(own: Floats, others: Floats, missed: float) -> float:
    """The margin below which at most the share `missed` of new pictures is expected to lie."""
    # A new picture falls below the k-th lowest of n with a chance of k / (n + 1).
    if k := int(missed * (len(own) + 1) + 1e-6):
        limit = np.sort(own)[k - 1]
    else:  # too few labels to count on: a normal curve's tail stands in
        deviation = max(own.std(), others.std())
        limit = min(own.min(), own.mean() + NormalDist().inv_cdf(missed) * deviation)
    # Down to the next picture of another class, more recall costs nothing.
    lower = others[others < limit]
    below = lower.max() if len(lower) else limit - 1
    return 0.0 if below < 0 < limit else float(limit + below) / 2


def _logs(probabilities: Floats) -> Floats:
    return np.log(np.maximum(probabilities, TINY))
