"""One-against-rest ridge regression with an intercept, and its leave-one-out scores.

With A = inverse(K + 1 + penalty I), the dual weights are A Y, and the score that image i would get
from the others is Y[i] - (A Y)[i] / A[i, i]. Without the `+ 1`, centring would leak each label into
its own score.

That is quadratic in memory and cubic in time, so images are dealt into blocks. Each block is solved
exactly against what the others leave unexplained, and repeated sweeps (block Gauss-Seidel) converge
to the whole solution. In the first sweep no earlier block has seen an image, so its leave-one-out
score stays honest. A single block needs one sweep and is exact.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from patchforest import parallel
from patchforest.arrays import Floats, Ints

_SLAB = 8192  # columns that a thread multiplies at a time
_SWEEPS = 4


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
    return np.sum(list(parallel.each(lambda s: vectors[:, s] @ weights[:, s].T, slabs)), axis=0)


def combine(duals: Floats, vectors: Floats) -> Floats:
    """`duals.T @ vectors`, on threads."""
    rows = np.ascontiguousarray(duals.T, np.float32)
    slabs = parallel.slices(vectors.shape[1], _SLAB)
    return np.hstack(list(parallel.each(lambda s: rows @ vectors[:, s], slabs)))


class Ridge:
    def __init__(self, blocks: Sequence[Block], penalty: float) -> None:
        self.blocks, self.penalty = blocks, penalty
        self._inverses = list(parallel.each(self._invert, blocks))

    def _invert(self, block: Block) -> Floats:
        system = block.kernel + (1 + self.penalty * np.eye(len(block.members)))
        return np.linalg.inv(system).astype(np.float32)

    def scores(self, targets: Floats, groups: Ints | None = None) -> Scores:
        """Score the training images. With `groups`, an image's whole group is left out."""
        held_out, fitted = np.empty_like(targets), np.empty_like(targets)
        weights, bias = None, np.zeros(targets.shape[1], np.float32)
        for block, inverse in zip(self.blocks, self._inverses, strict=True):
            wanted = targets[block.members]
            vectors = block.vectors() if len(self.blocks) > 1 else np.empty(0)
            explained = 0 if weights is None else project(vectors, weights) + bias
            duals = inverse @ (wanted - explained)
            errors = duals / np.diag(inverse)[:, None]
            for rows in _shared(groups[block.members]) if groups is not None else ():
                errors[rows] = np.linalg.solve(inverse[np.ix_(rows, rows)], duals[rows])
            held_out[block.members] = wanted - errors
            fitted[block.members] = wanted - self.penalty * duals
            if block is not self.blocks[-1]:
                weights = combine(duals, vectors) + (0 if weights is None else weights)
                bias += duals.sum(axis=0)
        return Scores(held_out, fitted)

    def similarity(self, weights: Floats) -> Floats:
        """`kernel @ weights`, over all blocks."""
        if len(self.blocks) == 1:
            return self.blocks[0].kernel @ weights
        sums = np.sum([combine(weights[b.members], b.vectors()) for b in self.blocks], axis=0)
        result = np.empty_like(weights)
        for block in self.blocks:
            result[block.members] = project(block.vectors(), sums)
        return result

    def solve(self, targets: Floats) -> tuple[Floats, Floats]:
        """The weights (columns, dimensions) and the bias (columns,)."""
        duals, weights = np.zeros_like(targets), None
        for _ in range(_SWEEPS if len(self.blocks) > 1 else 1):
            for block, inverse in zip(self.blocks, self._inverses, strict=True):
                vectors = block.vectors()
                residual = targets[block.members] - self.penalty * duals[block.members]
                if weights is not None:
                    residual -= project(vectors, weights) + duals.sum(axis=0)
                step = inverse @ residual
                duals[block.members] += step
                weights = combine(step, vectors) + (0 if weights is None else weights)
        assert weights is not None
        return weights, duals.sum(axis=0)


def _shared(groups: Ints) -> Iterator[Ints]:
    """The positions of each group that has several."""
    names, sizes = np.unique(groups, return_counts=True)
    return (np.flatnonzero(groups == name) for name in names[sizes > 1])
