"""Image-level feedback: soft labels for unlabelled images.

The labelled images alone score the pool first. Then, a few times, ridge regression is fitted to the
soft labels, and each unlabelled image is scored again without its own or its group's: otherwise it
would confirm its own mistake.

Gain or harm depends on how the pool is shared out. Left to itself, self-training splits a large
class among the others. So the first votes, which it has not touched, set each class's total:

- Where they are about even, the totals are drawn toward even. That corrects a class whose few
  labels happen to attract too much.
- Where they are not, the pool is more uneven still, since a large class's mistakes are votes for
  the small ones. Close votes then go to the larger class.

The final targets lie between these and what the labels alone say. The pool counts by its share of
the images, and by half of that if it is uneven: a large class's mistakes can outnumber a small
class's own images. And in an uneven pool, the largest class keeps as many votes as the labels alone
gave it, or the small classes' gain would be paid for by most of the images.
"""

from dataclasses import dataclass

import numpy as np

from patchforest.core.arrays import UNLABELED, Floats, Ints, normalize, one_hot, softmax
from patchforest.method.classify.balance import RAISE_SOFT, RAISE_VOTES, balanced_targets
from patchforest.method.classify.ridge import Ridge, Scores

SHARPNESS = 0.45  # the softmax temperature of standardised scores
LABELED_WEIGHT = 1.75
ROUNDS = 6
# In nats from even shares: how far the votes on an even pool stray with one label a class, and how
# much further they lie when the pool is surely uneven.
EVEN_VOTES, UNEVEN_VOTES = 0.15, 0.2
CLOSE_VOTE = 3.0  # in log odds; between two classes that lie well apart, a vote is won by 4.4


@dataclass(frozen=True)
class Lesson:
    soft_labels: Floats  # (images, classes)
    targets: Floats  # what ridge regression is to be fitted to
    scores: Scores


def self_train(ridge: Ridge, labels: Ints, groups: Ints, n_classes: int) -> Lesson:
    """A class without a label gets no image."""
    soft_labels, pool = one_hot(labels, n_classes), labels == UNLABELED
    taught = np.flatnonzero(soft_labels.any(axis=0))
    if not len(taught):  # every label lay in one group, and that is hidden
        return Lesson(soft_labels, soft_labels, ridge.scores(soft_labels))
    guessed = np.ix_(pool, taught)
    # A given label is evidence for the rest of its group: only soft labels are left out together.
    score = ridge.scorer(np.where(pool, groups, groups.max() + 1 + np.arange(len(groups))))
    known = soft_labels[~pool]
    given = balanced_targets(known)
    both = ridge.scores_from(~pool, np.hstack([given, balanced_targets(known, RAISE_VOTES)]))
    alone, fair = np.hsplit(both.astype(np.float32), 2)
    alone[~pool] = given  # as targets, these give the very fit of the labels alone

    odds = _log_odds(fair[guessed])
    first = _votes(odds)
    uneven = _unevenness(first, known.sum(axis=0)[taught])
    sizes = _votes(odds + np.maximum(2 * np.log(first / first.max()), -CLOSE_VOTE))
    weights = np.where(pool, 1, LABELED_WEIGHT)[:, None]
    for _ in range(ROUNDS):
        totals = sizes**uneven * np.sqrt(_votes(odds)) ** (1 - uneven)
        soft_labels[guessed] = _share_out(odds, totals)
        targets = balanced_targets(soft_labels, RAISE_SOFT, weights)
        odds = _log_odds(score(targets).held_out[guessed])
    trust = (1 - uneven / 2) * pool.mean()
    targets = (alone + trust * (targets - alone)).astype(np.float32)
    if uneven:
        large = int(first.argmax())
        before, after = (_margins(s[guessed], large) for s in (alone, score(targets).held_out))
        targets[:, taught[large]] += uneven * max(-np.quantile(after, (before <= 0).mean()), 0)
    return Lesson(soft_labels, targets, score(targets))


def _margins(scores: Floats, column: int) -> Floats:
    return scores[:, column] - np.delete(scores, column, axis=1).max(axis=1)


def _log_odds(scores: Floats) -> Floats:
    centred = scores - scores.mean(axis=1, keepdims=True)
    return centred / max(SHARPNESS * float(centred.std()), 1e-12)


def _votes(odds: Floats) -> Floats:
    """Each class's share of the images. One more vote for each makes a tiny pool look even."""
    return normalize(np.bincount(odds.argmax(axis=1), minlength=odds.shape[1]) + 1.0)


def _unevenness(votes: Floats, n_labels: Floats) -> float:
    """From 0, for votes that an even pool could give, to 1."""
    divergence = np.vdot(votes, np.log(votes * len(votes)))
    return float(np.clip((divergence - EVEN_VOTES * np.mean(1 / n_labels)) / UNEVEN_VOTES, 0, 1))


def _share_out(odds: Floats, totals: Floats) -> Floats:
    """Soft labels that follow the odds, with class totals in these proportions."""
    soft = softmax(odds)
    for _ in range(20):  # Sinkhorn's steps
        soft = normalize(normalize(soft, axis=0) * totals)
    return soft
