"""Sparse codes for batches of patches, and a dictionary for them.

A code minimises |x - c D|^2 / 2 + PENALTY |c|_1. Few of its values are not zero, so the solver
keeps an active set. It adds the basis that most breaks the optimality condition, settles the active
values by coordinate descent on their own small Gram matrix, and only then looks at all bases again.
"""

import numpy as np

from patchforest.core import parallel
from patchforest.core.arrays import Floats, unit_rows
from patchforest.core.compiled import kernel

PENALTY = 0.15  # Yang, Yu, Gong and Huang's 0.3, whose squared error is not halved
_SLACK = 5e-3  # in the optimality condition
_MOST_ACTIVE = 48
_f = np.float32


def sparse_codes(rows: Floats, bases: Floats, gram: Floats) -> Floats:
    """(patches, bases). Bases have unit length, and `gram` is `bases @ bases.T`."""
    codes = rows @ bases.T
    _solve(codes, gram)
    return codes


def learn_dictionary(rows: Floats, size: int, seed: int, rounds: int = 8) -> Floats:
    """Alternate between coding the rows and a pass of block coordinate descent over the bases."""
    rng = np.random.default_rng(seed)
    start = rows[rng.choice(len(rows), size)] + rng.normal(0, 0.01, (size, rows.shape[1]))
    bases = unit_rows(start).astype(_f)
    for _ in range(rounds):
        uses, pull = _statistics(rows, bases)
        for k in np.flatnonzero(np.diag(uses) > 0):
            bases[k] = unit_rows(pull[k] - uses[k] @ bases + uses[k, k] * bases[k])
    return bases


def _statistics(rows: Floats, bases: Floats) -> tuple[Floats, Floats]:
    from scipy.sparse import csr_array, vstack

    gram = bases @ bases.T
    parts = parallel.slices(len(rows), 1024)
    codes = vstack(
        list(parallel.each(lambda s: csr_array(sparse_codes(rows[s], bases, gram)), parts))
    )
    return (codes.T @ codes).toarray(), codes.T @ rows


@kernel
def _solve(codes: Floats, gram: Floats) -> None:
    """Replace each row of correlations with its code."""
    residual = np.empty(len(gram), _f)  # each basis's correlation with what is left of the patch
    magnitudes = residual.view(np.int32)  # without the sign bit, floats order as integers do
    active, value = np.empty(_MOST_ACTIVE, np.int64), np.empty(_MOST_ACTIVE, _f)
    local, small = np.empty(_MOST_ACTIVE, _f), np.empty((_MOST_ACTIVE, _MOST_ACTIVE), _f)
    for row in codes:
        n = 0
        for _ in range(2 * _MOST_ACTIVE):
            for k in range(len(row)):
                residual[k] = row[k]
            for i in range(n):
                column, amount = gram[active[i]], value[i]
                for k in range(len(row)):
                    residual[k] -= amount * column[k]
            for i in range(n):
                local[i], residual[active[i]] = residual[active[i]], 0
            best = np.int32(0)
            for k in range(len(row)):  # the low 12 bits carry the index, so this vectorises
                best = max(best, np.int32(magnitudes[k] & 0x7FFFF000 | k))
            new = best & 0xFFF
            if abs(residual[new]) <= PENALTY + _SLACK or n == _MOST_ACTIVE:
                break
            active[n], value[n], local[n] = new, 0, residual[new]
            n = _settle(gram, active, value, local, small, n + 1)
        row[:] = 0
        for i in range(n):
            row[active[i]] = value[i]


@kernel
def _settle(
    gram: Floats, active: Floats, value: Floats, local: Floats, small: Floats, n: int
) -> int:
    """Coordinate descent on the active set. Drops values that end at zero; counts the rest."""
    for i in range(n):
        for j in range(n):
            small[i, j] = gram[active[i], active[j]]
    for _ in range(100):
        largest = _f(0)
        for i in range(n):
            free = value[i] + local[i]
            step = np.copysign(max(abs(free) - _f(PENALTY), _f(0)), free) - value[i]
            value[i] += step
            largest = max(largest, abs(step))
            for j in range(n):
                local[j] -= step * small[i, j]
        if largest < _SLACK / 2:
            break
    kept = 0
    for i in range(n):
        if value[i] != 0:
            active[kept], value[kept] = active[i], value[i]
            kept += 1
    return kept
