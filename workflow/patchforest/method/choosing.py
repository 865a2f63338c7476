"""Which pictures to label next.

Most are chosen for coverage: each is the picture that most raises the sum, over all pictures, of
their likeness to the nearest labelled one. That needs no label to start. But a score on chosen
pictures misleads, so some are drawn at random, and only those are scored.
"""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from patchforest.core.arrays import Bools, Floats

_CANDIDATES = 3000  # a random part of a larger collection stands for the whole
_FIRST_LABELS, _MOST_FIRST = 4, 48  # for each class, and in all, before any is drawn at random
_RANDOM_SHARE = 0.44  # of the labels, until ...
_ENOUGH_RANDOM = 100  # ... so many; then a fifth
_FLOOR = 0.5  # a picture that the model is sure of still counts for so much


@dataclass(frozen=True)
class Tally:
    n_asked: int  # labels, of which ...
    n_random: int  # ... so many can be scored
    n_classes: int


class Chooser:
    def __init__(self, vectors: Floats) -> None:
        """`vectors` have unit length, and come in an order that is as good as random."""
        self._vectors, self._some = vectors, vectors[:_CANDIDATES]
        self._likeness = _likeness(self._some, self._some)

    def queue(
        self,
        labeled: Bools,
        passed: Bools,
        doubt: Floats | None,
        tally: Tally,
        count: int,
        tested: Bools | np.bool_ = np.False_,
    ) -> list[tuple[int, bool]]:
        """The next pictures, and whether each is drawn at random. None is labelled or `passed`.

        `tested` pictures cover nothing. Else their neighbours would go unlabelled because of them,
        and each would be harder than the rest when its own label is hidden.
        """
        free, queue, n_random = ~(labeled | passed), list[tuple[int, bool]](), tally.n_random
        drawn = iter(np.flatnonzero(free)[::-1].tolist())
        chosen = self._covering(labeled & ~tested, free, doubt)
        first = min(_FIRST_LABELS * max(tally.n_classes, 3), _MOST_FIRST) - labeled.sum()
        for step in range(min(count, int(free.sum()))):
            n = tally.n_asked + step
            due = min(_RANDOM_SHARE * (n + 1), max(_ENOUGH_RANDOM, n / 5))
            random = bool(step >= first and n_random < due and n % 6 > 0)
            i = None if random else next(chosen, None)
            i, random = (i, False) if i is not None else (next(j for j in drawn if free[j]), True)
            queue.append((i, random))
            free[i], n_random = False, n_random + random
        return queue

    def _covering(self, labeled: Bools, free: Bools, doubt: Floats | None) -> Iterator[int]:
        """A picture's gain only falls as others are chosen, so few need be worked out again."""
        m, known = len(self._some), np.flatnonzero(labeled)
        weights = (
            np.ones(m, np.float32) if doubt is None else (_FLOOR + doubt[:m]).astype(np.float32)
        )
        cover = _likeness(self._some, self._vectors[known]).max(axis=1, initial=0)
        gains = np.maximum(self._likeness - cover, 0) @ weights
        heap = sorted((-float(gains[i]), i) for i in np.flatnonzero(free[:m]).tolist())
        while heap:
            i = heapq.heappop(heap)[1]
            gain = float(np.maximum(self._likeness[i] - cover, 0) @ weights)
            if free[i] and heap and gain < -heap[0][0]:
                heapq.heappush(heap, (-gain, i))
            elif free[i]:
                cover = np.maximum(cover, self._likeness[i])
                yield i


def _likeness(some: Floats, others: Floats) -> Floats:
    return np.exp(2 * (some @ others.T) - 2)
