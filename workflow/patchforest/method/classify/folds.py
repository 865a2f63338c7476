"""Dealing training images into parts."""

import heapq
from itertools import count

import numpy as np

from patchforest.core.arrays import Ints

_OVERFULL = 1.25  # times `block_size`


def deal_folds(labels: Ints, groups: Ints, n_folds: int) -> Ints:
    """Each image's fold. Groups are dealt whole, class by class, so that folds are alike."""
    order = np.lexsort((groups, labels))
    _, first, number = np.unique(groups[order], return_index=True, return_inverse=True)
    fold = np.empty(len(labels), np.intp)
    fold[order] = np.argsort(np.argsort(first))[number] % n_folds
    return fold


def deal_blocks(labels: Ints, groups: Ints, block_size: int) -> list[Ints]:
    """Blocks of about one size, each with its share of every class, the most varied first.

    Only a group that is larger than a block is cut.
    """
    order = np.argsort(groups, kind="stable")
    whole = np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)
    pieces = [
        group[i : i + block_size] for group in whole for i in range(0, len(group), block_size)
    ]
    pieces.sort(key=lambda piece: (-len(piece), labels[piece].min()))
    block = np.empty(len(labels), np.intp)
    for n_blocks in count(-(-len(labels) // block_size)):
        loads = [(0, number) for number in range(n_blocks)]
        for piece in pieces:
            load, emptiest = loads[0]
            block[piece] = emptiest
            heapq.heapreplace(loads, (load + len(piece), emptiest))
        if max(loads)[0] <= _OVERFULL * block_size:
            break
    dealt = [np.flatnonzero(block == number) for number in np.unique(block)]
    return sorted(dealt, key=lambda members: -len(np.unique(groups[members])))
