"""Array types, and the few array operations that every part uses."""

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Floats = NDArray[np.floating]
Ints = NDArray[np.integer]
Bools = NDArray[np.bool_]

UNLABELED = -1
TINY = 1e-30  # stands in for a zero divisor, so that 0 / 0 is 0; a normal number in float32


def normalize(weights: Floats, axis: int = -1) -> Floats:
    """Scale to sum 1 along `axis`. Weights that are all zero become uniform."""
    total = weights.sum(axis=axis, keepdims=True)
    return np.where(total > 0, weights / np.maximum(total, TINY), 1 / weights.shape[axis])


def unit_rows(rows: Floats) -> Floats:
    """Scale each row to length 1. A row of zeros stays as it is."""
    return rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), TINY)


def softmax(scores: Floats) -> Floats:
    return normalize(np.exp(scores - scores.max(axis=-1, keepdims=True)))


def logistic(logits: Floats) -> Floats:
    return np.exp(-np.logaddexp(0, -logits))


def one_hot(labels: Ints, n_classes: int | None = None) -> Floats:
    """(n,) -> (n, n_classes). An unlabelled row is all zero."""
    return (labels[:, None] == np.arange(n_classes or labels.max() + 1)).astype(np.float32)


def roc_area(positives: Floats, negatives: Floats) -> float:
    """The chance that a positive scores above a negative, ties counting half. NaN if none."""
    if not (len(positives) and len(negatives)):
        return float("nan")
    ranked, sought = np.sort(negatives), np.sort(positives)
    below = np.searchsorted(ranked, sought, "left") + np.searchsorted(ranked, sought, "right")
    return float(below.mean() / (2 * len(ranked)))
