"""Choices that differ between datasets, made by leave-one-out on the labelled training images.

With few labels such scores are noisy, so a default gives way only to a clear gain.
"""

from collections.abc import Mapping

import numpy as np

from patchforest.core import parallel
from patchforest.core.arrays import UNLABELED, Floats, Ints, one_hot, unit_rows
from patchforest.features.dense.views import SYMMETRIES
from patchforest.features.patches import Images
from patchforest.method.classify.ridge import Block, Ridge, gram
from patchforest.method.forest.trees import Forest, count_leaves

MAX_PANEL = 600  # labelled images that a choice is made on
CLEAR_GAIN = 3.0  # standard errors
LEAST_GAIN = 0.02  # of the error: the forest has seen these labels, so a smaller gain may be leak
_FACTORS = (0.25, 4.0)
_MOVES = 4


def pick_panel(labels: Ints, most: int = MAX_PANEL) -> Ints:
    """Labelled images, the classes taking turns."""
    labeled = np.flatnonzero(labels != UNLABELED)
    members = one_hot(labels[labeled])
    turn = (members.cumsum(axis=0) * members).sum(axis=1)
    return np.sort(labeled[np.argsort(turn, kind="stable")[:most]])


def choose_symmetry(forest: Forest, images: Images, labels: Ints, groups: Ints) -> str:
    """Mirroring, unless it confuses classes or the pictures have no "up". Judged on leaf counts."""
    views = SYMMETRIES["turns"]
    trees = forest.for_views([view.order(len(images[0].descriptors)) for view in views])
    origins = [np.argsort(view.moved_cells(4)) for view in views]

    def count(i: int) -> Floats:
        patches = images[i]
        counts = count_leaves(
            trees.leaves(patches.descriptors), patches.cells(4), 16, trees.n_leaves
        )
        by_view = counts.reshape(16, len(views), -1)
        totals = np.cumsum([by_view[origin, v] for v, origin in enumerate(origins)], axis=0)
        pooled = totals[[len(kept) - 1 for kept in SYMMETRIES.values()]]  # each extends the last
        return unit_rows(np.sqrt(pooled.reshape(len(SYMMETRIES), -1), dtype=np.float32))

    vectors = np.stack(list(parallel.each(count, range(len(images)))), axis=1)
    errors = {
        name: held_out_errors(gram(v), labels, groups)
        for name, v in zip(SYMMETRIES, vectors, strict=True)
    }
    better = [name for name in errors if _clearly_less(errors[name], errors["mirror"], groups)]
    return min(better, key=lambda name: errors[name].mean(), default="mirror")


def choose_weights(
    kernels: Mapping[str, Floats],
    start: Mapping[str, float],
    labels: Ints,
    groups: Ints,
    clear_gain: float = CLEAR_GAIN,
) -> dict[str, float]:
    """Raise or lower one block's weight at a time, while that clearly helps."""

    def errors_of(weights: Mapping[str, float]) -> Floats:
        return held_out_errors(
            np.sum([weights[b] * kernels[b] for b in kernels], axis=0), labels, groups
        )

    weights, errors = dict(start), errors_of(start)
    for _ in range(_MOVES):
        moves = [weights | {b: weights[b] * f} for b in kernels if weights[b] for f in _FACTORS]
        results = zip(moves, parallel.each(errors_of, moves), strict=True)
        better = [
            result for result in results if _clearly_less(result[1], errors, groups, clear_gain)
        ]
        if not better:
            break
        weights, errors = min(better, key=lambda result: result[1].mean())
    return weights


def held_out_errors(kernel: Floats, labels: Ints, groups: Ints) -> Floats:
    """Each image's squared leave-one-out error, with the scores at their best common scale."""
    scores, targets = held_out_scores(kernel, labels, groups)
    scale = np.vdot(scores, targets).clip(0) / np.vdot(scores, scores).clip(1e-12)
    return ((scale * scores - targets) ** 2).sum(axis=1)


def held_out_scores(kernel: Floats, labels: Ints, groups: Ints) -> tuple[Floats, Floats]:
    """(images, classes) scores, each without the image's group, and their targets."""
    centred = kernel - kernel.mean(axis=0) - kernel.mean(axis=1, keepdims=True) + kernel.mean()
    lengths = np.sqrt(np.maximum(np.diag(centred), 1e-4))
    block = Block(np.arange(len(labels)), lambda: kernel, centred / np.outer(lengths, lengths))
    targets = one_hot(labels)
    targets -= targets.mean(axis=0)
    return Ridge([block], 0.1).scores(targets, groups).held_out, targets


def _clearly_less(errors: Floats, others: Floats, groups: Ints, clear: float = CLEAR_GAIN) -> bool:
    """A group's images are one piece of evidence, however many they are."""
    gain = np.bincount(np.unique(groups, return_inverse=True)[1], others - errors)
    noise = gain.std() * np.sqrt(len(gain))
    return bool(gain.sum() > max(clear * noise, LEAST_GAIN * others.sum()))
