"""One-against-rest ridge regression with an intercept, and its leave-one-out scores.

With A = inverse(K + 1 + penalty I), the dual weights are A Y, and the score that image i would get
from the others is Y[i] - (A Y)[i] / A[i, i]. Without the `+ 1`, centring would leak each label into
its own score.

That is quadratic in memory and cubic in time, so past one block of images K is sketched:

    K + 1 + penalty I  ~  F F' + D

F holds a column of ones and every image's coordinates along the first block's leading directions.
D is what remains of each block's own kernel; between blocks, the remainder is dropped. Woodbury's
identity inverts the sketch, and so gives its exact leave-one-out scores without another look at the
vectors. It also preconditions the conjugate gradients that find the weights for the true K. With
one block, F is just the ones, and all is exact.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from patchforest.core import parallel
from patchforest.core.arrays import TINY, Bools, Floats, Ints

_SLAB = 8192  # columns that a thread multiplies at a time
_RANK = 512  # of the sketch
_CONJUGATE_STEPS = 4


@dataclass(frozen=True)
class Block:
    members: Ints  # the images in it
    vectors: Callable[[], Floats]  # (members, dimensions); may be read from disk at each call
    kernel: Floats  # (members, members)


@dataclass(frozen=True)
class Scores:
    held_out: Floats  # (images, columns), each row without its own target
    fitted: Floats  # with it


def gram(vectors: Floats) -> Floats:
    def product(columns: slice) -> Floats:
        slab = vectors[:, columns]
        return slab @ slab.T

    kernel = np.zeros((len(vectors), len(vectors)), np.float32)
    for part in parallel.each(product, parallel.slices(vectors.shape[1], _SLAB)):
        kernel += part
    return kernel


def project(vectors: Floats, weights: Floats) -> Floats:
    """`vectors @ weights.T`, on threads."""
    slabs = parallel.slices(vectors.shape[1], _SLAB)
    return reduce(np.add, parallel.each(lambda s: vectors[:, s] @ weights[:, s].T, slabs))


def combine(duals: Floats, vectors: Floats) -> Floats:
    """`duals.T @ vectors`, on threads."""
    rows = np.ascontiguousarray(duals.T, np.float32)
    slabs = parallel.slices(vectors.shape[1], _SLAB)
    return np.hstack(list(parallel.each(lambda s: rows @ vectors[:, s], slabs)))


class Ridge:
    def __init__(self, blocks: Sequence[Block], penalty: float) -> None:
        self.blocks, self.penalty = blocks, penalty
        n = sum(len(block.members) for block in blocks)
        self._sketch = np.empty((n, 0))
        if len(blocks) > 1:
            values, vectors = leading(blocks[0].kernel, _RANK)
            directions = combine(vectors / np.sqrt(values), blocks[0].vectors())
            self._sketch = self._apply(directions).astype(np.float64)
        self._inverses = list(parallel.each(self._invert_remainder, blocks))
        shared = np.c_[self._sketch, np.ones(n)]
        solved = self._by_block(shared)
        inner = np.linalg.cholesky(np.eye(shared.shape[1]) + shared.T @ solved)
        self._correction = np.linalg.solve(inner, solved.T).T  # A = inverse(D) - this @ this.T

    def scores_from(self, rows: Bools, targets: Floats) -> Floats:
        """Every image's scores from a fit to the `targets` of `rows` alone, by any sketch."""
        if len(self.blocks) == 1:
            (block,) = self.blocks
            place = np.argsort(block.members)
            kernel = block.kernel[np.ix_(place, place[rows])] + 1
            system = kernel[rows]
            system[np.diag_indices(len(system))] += self.penalty
            return kernel @ np.linalg.solve(system, targets)
        missed = np.empty(len(rows))  # what the sketch misses of an image counts as its noise
        for block in self.blocks:
            missed[block.members] = np.diag(block.kernel)
        missed -= np.vecdot(self._sketch, self._sketch)
        known = np.c_[self._sketch[rows], np.ones(len(targets))]
        weighted = known.T / (missed[rows].clip(0) + self.penalty)
        weights = np.linalg.solve(weighted @ known + np.eye(len(weighted)), weighted @ targets)
        return self._sketch @ weights[:-1] + weights[-1]

    def scores(self, targets: Floats, groups: Ints | None = None) -> Scores:
        """Score the training images. With `groups`, an image's whole group is left out."""
        return self.scorer(np.arange(len(targets)) if groups is None else groups)(targets)

    def scorer(self, groups: Ints) -> Callable[[Floats], Scores]:
        """`scores` for any targets. The errors of a group G are inverse(A[G, G]) (A Y)[G].

        A group that lies in several blocks is inverted piece by piece, by Woodbury's identity.
        """
        present = np.concatenate([np.unique(groups[block.members]) for block in self.blocks])
        names, n_blocks = np.unique(present, return_counts=True)
        cut = np.isin(groups, names[n_blocks > 1])
        pieces = []
        for block, inverse in zip(self.blocks, self._inverses, strict=True):
            for rows in _by_size(groups[block.members]):
                members = block.members[rows]
                own = self._correction[members] * ~cut[members, None]
                part = inverse[rows[:, :, None], rows[:, None]] - own @ own.mT
                pieces.append((members, np.linalg.inv(part)))

        def by_piece(values: Floats) -> Floats:
            result = np.empty_like(values)
            for members, inverse in pieces:
                result[members] = inverse @ values[members]
            return result

        joins = []
        solved = by_piece(self._correction) if cut.any() else self._correction
        for name in names[n_blocks > 1]:
            members = np.flatnonzero(groups == name)
            inner = np.eye(solved.shape[1]) - self._correction[members].T @ solved[members]
            joins.append((members, np.linalg.solve(inner, solved[members].T)))

        def score(targets: Floats) -> Scores:
            duals = self._duals(targets)
            errors = by_piece(duals)
            for members, join in joins:
                errors[members] += solved[members] @ (join @ duals[members])
            return Scores(targets - errors, targets - self.penalty * duals)

        return score

    def solve(self, targets: Floats) -> tuple[Floats, Floats]:
        """The weights (columns, dimensions) and the bias (columns,)."""
        direction = self._duals(targets)
        if len(self.blocks) == 1:
            return self._weights(direction), direction.sum(axis=0)
        residual, bias = targets.copy(), np.zeros(targets.shape[1], np.float32)
        weights, size = bias[:, None], np.vecdot(residual.T, direction.T)
        for _ in range(_CONJUGATE_STEPS):
            moved, shift = self._weights(direction), direction.sum(axis=0)
            effect = self._apply(moved) + shift + self.penalty * direction
            step = size / np.maximum(np.vecdot(direction.T, effect.T), TINY)
            weights, bias = weights + step[:, None] * moved, bias + step * shift
            residual -= step * effect
            improved, before = self._duals(residual), np.maximum(size, TINY)
            size = np.vecdot(residual.T, improved.T)
            direction = improved + size / before * direction
        return weights, bias

    def _invert_remainder(self, block: Block) -> Floats:
        own = self._sketch[block.members]
        system = block.kernel - own @ own.T + self.penalty * np.eye(len(own))
        return np.linalg.inv(system)

    def _by_block(self, values: Floats) -> Floats:
        result = np.empty(values.shape)
        for block, matrix in zip(self.blocks, self._inverses, strict=True):
            result[block.members] = matrix @ values[block.members]
        return result

    def _duals(self, targets: Floats) -> Floats:
        correction = self._correction @ (self._correction.T @ targets)
        return (self._by_block(targets) - correction).astype(np.float32)

    def _weights(self, duals: Floats) -> Floats:
        return reduce(np.add, (combine(duals[b.members], b.vectors()) for b in self.blocks))

    def _apply(self, weights: Floats) -> Floats:
        scores = np.empty((len(self._sketch), len(weights)), np.float32)
        for block in self.blocks:
            scores[block.members] = project(block.vectors(), weights)
        return scores


def leading(symmetric: Floats, count: int) -> tuple[Floats, Floats]:
    values, vectors = np.linalg.eigh(symmetric)
    kept = np.flatnonzero(values > 1e-2)[-count:]  # smaller ones would magnify rounding
    return values[kept], vectors[:, kept]


def _by_size(groups: Ints) -> Iterator[Ints]:
    """For each size of group, the positions of those groups: (groups, size)."""
    order = np.argsort(groups, kind="stable")
    _, starts, sizes = np.unique(groups[order], return_index=True, return_counts=True)
    return (order[starts[sizes == size, None] + np.arange(size)] for size in np.unique(sizes))
