"""Giving every class its due, however many images it has.

Fitted to one-hot labels, ridge regression all but ignores a small class, so its targets are raised.
That raises its noise too, and the noise of one picture can outvote a class of hundreds. Held-out
scores of the larger classes show when it does, and the small class's scores are then lowered.
"""

from statistics import NormalDist

import numpy as np

from patchforest.core.arrays import TINY, UNLABELED, Floats, Ints, normalize, one_hot
from patchforest.method.classify.ridge import combine

# A class's targets go by its size to one of these powers, negated.
RAISE_GIVEN = 0.5
RAISE_SOFT = 0.45  # less: a small class's soft labels are partly a large one's mistakes
RAISE_VOTES = 0.7  # more: to count a pool's classes, mistakes must fall evenly on both sides
_FEWEST = 4  # held-out scores whose spread means something


def class_mean(vectors: Floats, labels: Ints) -> Floats:
    """The mean of the classes' means. Centred on a large class, its images would share nothing."""
    members = one_hot(labels)
    weights = normalize(members @ (1 / np.maximum(members.sum(axis=0), 1)))
    return combine(weights[:, None], vectors)[0]


def balanced_targets(
    soft_labels: Floats, power: float = RAISE_GIVEN, weights: Floats | float = 1.0
) -> Floats:
    """Ridge regression's targets, (images, classes).

    One number centres them all. Each column's own mean would count against the larger classes.
    """
    share = normalize(soft_labels.sum(axis=0)) * soft_labels.shape[1]
    targets = (weights * soft_labels / np.maximum(share, TINY) ** power).astype(np.float32)
    return targets - targets.mean()


def restraint(held_out: Floats, labels: Ints) -> Floats:
    """What to add to each class's scores, so that it takes few images of any much larger class.

    A class of `m` labels may beat one of `n` on that one's own images at odds of `m (m - 1/2)` to
    `n`: one label against 45 takes 1% of them at most, and five take a third. The odds are read
    from a normal curve through the `held_out` margins, as they can lie beyond the images at hand.
    """
    sizes = np.bincount(labels[labels != UNLABELED], minlength=held_out.shape[1])
    shift = np.zeros(len(sizes), np.float32)
    for large in np.argsort(-sizes, kind="stable")[: (sizes >= _FEWEST).sum()]:
        small = np.flatnonzero((sizes > 0) & (2 * sizes <= sizes[large]))
        own = held_out[labels == large]
        margins = own[:, [large]] + shift[large] - own[:, small]
        odds = np.minimum(sizes[small] * (sizes[small] - 0.5) / sizes[large], 1)
        deviations = np.array([NormalDist().inv_cdf(share) for share in odds / (1 + odds)])
        room = margins.mean(axis=0) + deviations * margins.std(axis=0, ddof=1)
        shift[small] = np.minimum(shift[small], room)
    return shift


def rival_handicap(labels: Ints) -> Floats:
    """(images, classes) the log odds against a class that is rarer than the image's own.

    Scores treat all classes as equally likely. But a large class has so many labels that its few
    near misses would outnumber the wrong labels.
    """
    sizes = np.bincount(labels[labels != UNLABELED])
    own = np.where(labels == UNLABELED, 1, sizes[labels])
    return np.log(np.minimum(sizes / own[:, None], 1), dtype=np.float32)
