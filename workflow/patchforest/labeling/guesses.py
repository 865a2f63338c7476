"""A light read-out, quick enough to follow each label: the library's own, on pictures' sketches."""

from dataclasses import dataclass
from math import sqrt

import numpy as np

from patchforest.core.arrays import UNLABELED, Bools, Floats, Ints, softmax, unit_rows
from patchforest.method.classify.balance import class_mean
from patchforest.method.classify.folds import deal_blocks
from patchforest.method.classify.ridge import Block, Ridge, gram
from patchforest.method.classify.strays import too_remote
from patchforest.method.classify.teach import teach

_POOL = 700  # unlabelled pictures that take part in self-training
_BLOCK = 1000
_PENALTY = 0.1
_FEWEST = 8  # pictures drawn at random, for an estimate
_Z = 1.96
_EASIER, _HARDER = 0.25, 1.5  # than the tested pictures, that the others are at most taken to be


@dataclass(frozen=True)
class Estimate:
    """The share of the unlabelled pictures that get the right class, in percent."""

    labels: int
    tested: int
    share: float
    low: float
    high: float


@dataclass(frozen=True)
class Guesses:
    """For a labelled picture, what the model says without that label."""

    predicted: Ints
    confidence: Floats
    doubt: Floats  # how far another class beats the label; 0 if none does
    unfamiliar: Bools
    estimate: Estimate | None


def guess(vectors: Floats, labels: Ints, random: Bools) -> Guesses:
    """`labels` number two or more classes without gaps. `vectors` come in a random order."""
    known, pool = np.flatnonzero(labels != UNLABELED), np.flatnonzero(labels == UNLABELED)
    used = np.r_[known, pool[:_POOL]]
    centred = unit_rows(vectors - class_mean(vectors[known], labels[known]))
    groups = np.arange(len(used))
    blocks = [
        Block(rows, lambda rows=rows: centred[used[rows]], gram(centred[used[rows]]))  # type: ignore[misc]
        for rows in deal_blocks(labels[used], groups, _BLOCK)
    ]
    weights, bias, temperature, opinions = teach(Ridge(blocks, _PENALTY), labels[used], groups)
    temperatures = np.full((len(labels), 1), temperature, np.float32)
    temperatures[used] = opinions.pool_temperature
    shares = softmax((centred @ weights.T + bias) / temperatures)
    shares[known], evidence = opinions.held_out[: len(known)], opinions.evidence[: len(known)]
    doubt = np.zeros(len(labels))
    doubt[known] = evidence.max(axis=1) - evidence[np.arange(len(known)), labels[known]]
    predicted, confidence = shares.argmax(axis=1), shares.max(axis=1)
    tested = random & (labels != UNLABELED)
    estimate = None
    if len(pool) and tested.sum() >= _FEWEST:
        estimate = _estimate(
            (predicted != labels)[tested], 1 - confidence[tested], 1 - confidence[pool], len(known)
        )
    return Guesses(predicted, confidence, doubt, _unfamiliar(vectors, known), estimate)


def _estimate(wrong: Bools, doubts: Floats, others: Floats, n_labels: int) -> Estimate:
    """From the tested pictures' mistakes and doubts, and the doubts of the `others`.

    Choosing takes the hard pictures out, so the rest are easier than those that were drawn from
    among them earlier: by about the ratio of their doubts. The interval is Wilson's, or the normal
    one where that reaches higher, and allows for the others being only so many.
    """
    ratio = np.clip(others.mean() / max(doubts.mean(), 1e-6), _EASIER, _HARDER)
    mistakes = (wrong.sum() + 0.3) / (len(wrong) + 0.6)  # a few right answers claim no certainty
    share = max(1 - float(mistakes * ratio), 0)
    pull = _Z**2 * (1 / len(wrong) + 1 / len(others))
    middle = (share + pull / 2) / (1 + pull)
    half = sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    high = min(max(middle + half, share + sqrt(pull * share * (1 - share))), 1)
    return Estimate(n_labels, len(wrong), 100 * share, 100 * (middle - half), round(100 * high, 6))


def _unfamiliar(vectors: Floats, known: Ints) -> Bools:
    likeness = vectors @ vectors[known].T
    likeness[known, np.arange(len(known))] = -1
    distances, marked = 1 - likeness.max(axis=1), np.zeros(len(vectors), bool)
    pool = np.setdiff1d(np.arange(len(vectors)), known)
    marked[pool] = too_remote(distances[pool], distances[known]) if len(pool) else False
    return marked
