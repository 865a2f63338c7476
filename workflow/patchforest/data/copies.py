"""Finding near-copies: one picture mirrored, turned, cropped, brightened or shot again.

Pictures are joined into clusters in rounds. A cluster's look-alikes are searched for by their rough
outline (`lookalikes.py`), and join it if they share its fine detail too (`overlay.py`).

A cluster too large to be one subject is a crowd: distinct parts before one background, or a chain
of neighbours. Only those of its pictures that are far more alike than the rest count as copies.
No label is read, so that a hidden or a later one cannot change a group.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from patchforest import parallel
from patchforest.arrays import Bools, Bytes, Floats, Ints
from patchforest.data.lookalikes import VIEWS, Lookalikes
from patchforest.data.overlay import likeness

LIKENESS = 0.5  # unrelated photographs reach 0.3, and most copies 0.9
_WORTH_A_LOOK = 0.6  # the cosine of two outlines
_TRIES = 3  # look-alikes of a cluster, in each round
_PAIRS = 64  # compared at a time
# In a crowd, 1 - likeness is compared with a typical link's: this quantile of its links', which
# still lies between distinct parts when each has three copies.
_TYPICAL = 0.8
_FAR_CLOSER = 0.2
_ROUNDING = 0.005  # 1 - likeness: less than this tells nothing more


@dataclass(frozen=True)
class Copies:
    pairs: Ints  # (2, links): pictures that are linked, even through others, are near-copies
    crowded: Bools  # (pictures,) alike to too many others for them all to be one subject


def largest_burst(n: int) -> int:
    """The most pictures, in a collection of `n`, that are taken for one subject."""
    return max(2, min(n // 3, 6), min(n // 5, 100))


def find_copies(thumbnails: Sequence[Bytes]) -> Copies:
    """Ties go by order, so give the square grey `thumbnails` in an order that content decides."""
    n = len(thumbnails)
    pairs, distance = _links(thumbnails)
    cluster = clusters(pairs, n)
    crowded = np.bincount(cluster)[cluster] > largest_burst(n)
    kept = ~crowded[pairs[0]]
    for crowd in np.unique(cluster[crowded]):
        inside = cluster[pairs[0]] == crowd
        kept[inside] = _outstanding(pairs[:, inside], distance[inside], min(largest_burst(n), 6))
    return Copies(pairs[:, kept], crowded)


def clusters(pairs: Ints, n: int) -> Ints:
    """(n,) a number for each connected set, from the (2, links) `pairs`."""
    from scipy.sparse import coo_array, csgraph

    graph = coo_array((np.ones(pairs.shape[1]), tuple(pairs)), shape=(n, n))
    return csgraph.connected_components(graph, directed=False)[1]


def _links(thumbnails: Sequence[Bytes]) -> tuple[Ints, Floats]:
    """Enough pairs to connect each cluster, and 1 - likeness of each."""

    def load(chosen: Ints) -> Floats:
        return np.array([thumbnails[i] for i in chosen], np.float32)

    n = len(thumbnails)
    search = Lookalikes(n, load)
    sought: Ints = np.arange(n)
    cluster: Ints = np.arange(n)
    pairs, distance = np.empty((2, 0), np.intp), np.empty(0, np.float32)
    while len(sought):
        matches, views, cosines = search.of(sought, cluster, _TRIES)
        joined = np.zeros(len(sought), bool)
        for match, view, cosine in zip(matches.T, views.T, cosines.T, strict=True):
            tried = np.flatnonzero(~joined & (cosine > _WORTH_A_LOOK))
            # A link between two clusters is needed only once, and the likeliest is tried.
            tried = tried[np.argsort(-cosine[tried], kind="stable")]
            ends = np.sort([cluster[sought[tried]], cluster[match[tried]]], axis=0)
            first = np.unique(ends[0].astype(np.int64) * n + ends[1], return_index=True)[1]
            tried = tried[first[ends[0, first] != ends[1, first]]]
            for part in parallel.slices(len(tried), _PAIRS):
                i = tried[part]
                alike = likeness(load(match[i]), load(sought[i]), VIEWS[view[i]])
                joined[i], good = alike > LIKENESS, alike > LIKENESS
                pairs = np.hstack([pairs, [sought[i[good]], match[i[good]]]])
                distance = np.append(distance, 1 - alike[good])
            cluster = clusters(pairs, n)
        grown = np.unique(cluster[sought[joined]])
        grown = grown[np.bincount(cluster)[grown] <= largest_burst(n)]
        sought = _best_linked(pairs, cluster)[grown]
    return pairs, distance


def _best_linked(pairs: Ints, cluster: Ints) -> Ints:
    """(clusters,) the picture that stands for each: the one with the most links."""
    order = np.argsort(-np.bincount(pairs.ravel(), minlength=len(cluster)), kind="stable")
    return order[np.unique(cluster[order], return_index=True)[1]]


def _outstanding(pairs: Ints, distance: Floats, most: int) -> Bools:
    """Which of a crowd's links join at most `most` pictures, far more closely than is usual."""
    distance = np.maximum(distance, _ROUNDING)
    close = distance < _FAR_CLOSER * np.quantile(distance, _TYPICAL)
    nodes, number = np.unique(pairs, return_inverse=True)
    ends = clusters(number[:, close], len(nodes))
    return close & (np.bincount(ends)[ends[number[0]]] <= most)
