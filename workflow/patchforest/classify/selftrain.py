"""Image-level feedback: soft labels for unlabelled images.

Labels first spread over a graph of near neighbours. Then, a few times, ridge regression is fitted
to the soft labels, and each unlabelled image is scored again from the others alone. Each part
guards against a failure:

- Likeness to each class's labelled images in the start: otherwise a noisy graph misleads the rest.
- Leave-one-out scores: otherwise an image confirms its own mistake.
- Class totals that follow the current votes: equal totals ruin a pool whose classes differ in size.
- Columns divided by the root of their mean, and the graph: otherwise large classes swallow small.

Arrays carry a leading axis of trials, each with other labels hidden, so that calibration's five
folds share the graph and each solve with the real fit.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from patchforest import parallel
from patchforest.arrays import TINY, Bools, Floats, Ints, normalize, one_hot, softmax, unit_rows
from patchforest.classify.ridge import Ridge, Scores

EIGENVECTORS = 100
NEIGHBOURS = 10
SPREAD, SPREAD_STEPS = 0.7, 20
SHARPNESS = 0.45  # the softmax temperature of standardised scores
LABELED_WEIGHT = 1.75
GRAPH_SHARE = 0.2
ROUNDS = 3


@dataclass(frozen=True)
class SelfTrained:
    """Each array is (trials, images, classes)."""

    soft_labels: Floats
    targets: Floats  # what ridge regression is to be fitted to
    consensus: Floats  # of the leave-one-out scores and the graph
    scores: Scores


def self_train(ridge: Ridge, known: Floats) -> SelfTrained:
    """`known` is (trials, images, classes), one-hot where the label is known and else zero."""
    labeled = known.sum(axis=2) > 0
    spread = _neighbour_graph(ridge)
    reached = known
    for _ in range(SPREAD_STEPS):
        reached = SPREAD * spread(reached) + known
    consensus = normalize(normalize(reached * ~labeled[..., None] + TINY, axis=1), axis=2)
    centroids = np.hstack(list(known / np.maximum(known.sum(axis=1, keepdims=True), 1)))
    likeness = np.stack(np.hsplit(ridge.similarity(centroids), len(known)))
    consensus = _standardized(consensus, ~labeled) + _standardized(likeness, ~labeled)
    for _ in range(ROUNDS + 1):
        soft_labels = known.copy()
        for trial, unlabeled in enumerate(~labeled):
            soft_labels[trial, unlabeled] = _soft_labels(consensus[trial, unlabeled])
        soft_labels *= known.any(axis=1, keepdims=True)  # a class without a label gets no image
        targets = balanced_targets(soft_labels, np.where(labeled, LABELED_WEIGHT, 1.0)[..., None])
        flat = ridge.scores(np.hstack(list(targets)))
        scores = Scores(*(np.stack(np.hsplit(s, len(known))) for s in (flat.held_out, flat.fitted)))
        consensus = (1 - GRAPH_SHARE) * _standardized(scores.held_out, ~labeled)
        consensus += GRAPH_SHARE * _standardized(spread(targets), ~labeled)
    return SelfTrained(soft_labels, targets, consensus, scores)


def _standardized(scores: Floats, rows: Bools) -> Floats:
    """Centre each row, and scale each trial so that its `rows` have standard deviation 1."""
    centred = scores - scores.mean(axis=-1, keepdims=True)
    spread = centred.std(axis=(-2, -1), keepdims=True, where=rows[..., None])
    return centred / np.maximum(spread, 1e-12)


def _soft_labels(scores: Floats) -> Floats:
    soft = softmax(_standardized(scores, np.ones(len(scores), bool)) / SHARPNESS)
    votes = one_hot(soft.argmax(axis=1), soft.shape[1]).sum(axis=0) + 1
    for _ in range(20):  # Sinkhorn's steps toward those class totals
        soft = normalize(normalize(soft, axis=0) * votes)
    return soft


def balanced_targets(soft_labels: Floats, weights: Floats | float = 1.0) -> Floats:
    """Ridge regression's targets: small classes raised, rows weighted, and only then centred."""
    share = soft_labels.mean(axis=-2, keepdims=True) * soft_labels.shape[-1]
    targets = (weights * soft_labels / np.sqrt(np.maximum(share, TINY))).astype(np.float32)
    return targets - targets.mean(axis=-2, keepdims=True)


def _neighbour_graph(ridge: Ridge) -> Callable[[Floats], Floats]:
    """Multiplication by the symmetric, normalised graph of nearest neighbours."""
    from scipy import sparse  # slow to import, and needed only with unlabelled images

    values, vectors = ridge.leading(EIGENVECTORS)
    points = unit_rows(vectors * values**0.25).astype(np.float32)
    n, k = len(points), min(NEIGHBOURS, len(points) - 1)

    def nearest(rows: slice) -> tuple[Ints, Floats]:
        cosines = points[rows] @ points.T
        np.fill_diagonal(cosines[:, rows], -1)
        chosen = np.argpartition(cosines, -k, axis=1)[:, -k:].copy()
        return chosen, np.take_along_axis(cosines, chosen, axis=1).clip(0) ** 3

    found = parallel.each(nearest, parallel.slices(n, 256))
    columns, weights = (np.concatenate(part).ravel() for part in zip(*found, strict=True))
    graph = sparse.csr_array((weights, columns, np.arange(n + 1) * k), shape=(n, n))
    graph = graph.maximum(graph.T)
    scale = sparse.diags_array(np.maximum(graph.sum(axis=1), 1e-12) ** -0.5)
    graph = scale @ graph @ scale
    return lambda values: np.stack([graph @ trial for trial in values])
