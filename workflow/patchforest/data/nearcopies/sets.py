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

from patchforest.core import parallel
from patchforest.core.arrays import Bools, Bytes, Floats, Ints
from patchforest.data.nearcopies.lookalikes import VIEWS, Lookalikes
from patchforest.data.nearcopies.overlay import likeness, likeness_in_place

LIKENESS = 0.5  # of near-copies; most reach 0.9
_RELATED = 0.3  # a likeness that unrelated photographs do not reach; enough to make a crowd
_WORTH_A_LOOK = 0.6  # the cosine of two outlines
_TRIES = 3  # look-alikes of a cluster, in each round
_MANY = 5000  # pictures sought in a round; past this, each cluster gets one try, for one picture
_PAIRS = 64  # compared at a time
_HANDFUL = 6  # pictures
# Copies within a crowd. A distance is 1 - likeness.
_PLAIN_COPIES = 0.85  # the mean likeness of a cluster that only weak links tie to its crowd
_ALL_BUT_EQUAL = 0.02  # a distance
_FAR_CLOSER = 1 / 3  # a ratio of distances
_TYPICAL = 0.8  # the quantile of links that lies between distinct parts, if each has 3 copies
_ROUNDING = 0.003  # a smaller distance tells nothing more


@dataclass(frozen=True)
class Copies:
    pairs: Ints  # (2, links): pictures that are linked, even through others, are near-copies
    crowded: Bools  # (pictures,) alike to too many others for them all to be one subject


def largest_burst(n: int) -> int:
    """The most pictures, in a collection of `n`, that are taken for one subject."""
    return max(2, min(n // 3, _HANDFUL), min(n // 5, 100))


def find_copies(thumbnails: Sequence[Bytes]) -> Copies:
    """Ties go by order, so give the square grey `thumbnails` in an order that content decides."""
    n, most = len(thumbnails), largest_burst(len(thumbnails))
    pairs, strength = _links(thumbnails)
    strong = strength > LIKENESS
    related, alike = clusters(pairs, n), clusters(pairs[:, strong], n)
    crowded, small = (np.bincount(related)[related] > most), np.bincount(alike) <= most
    cluster = alike[pairs[0]]
    plain = np.bincount(cluster, strong * (strength - _PLAIN_COPIES))[cluster] > 0
    kept = strong & small[cluster] & (plain | ~crowded[pairs[0]])
    for crowd in np.flatnonzero(~small):
        inside = strong & (cluster == crowd)
        kept[inside] = _outstanding(pairs[:, inside], 1 - strength[inside], min(most, _HANDFUL))
    return Copies(pairs[:, kept], ~small[alike])


def clusters(pairs: Ints, n: int) -> Ints:
    """(n,) a number for each connected set, from the (2, links) `pairs`."""
    from scipy.sparse import coo_array, csgraph

    graph = coo_array((np.ones(pairs.shape[1]), tuple(pairs)), shape=(n, n))
    return csgraph.connected_components(graph, directed=False)[1]


def _links(thumbnails: Sequence[Bytes]) -> tuple[Ints, Floats]:
    """Enough pairs to connect each cluster, and the likeness of each."""

    def load(chosen: Ints) -> Floats:
        return np.array([thumbnails[i] for i in chosen], np.float32)

    n = len(thumbnails)
    search = Lookalikes(n, load)
    sought: Ints = np.arange(n)
    cluster: Ints = np.arange(n)
    pairs, strength = np.empty((2, 0), np.intp), np.empty(0, np.float32)
    while len(sought):
        matches, views, cosines = search.of(sought, cluster, _TRIES if len(sought) <= _MANY else 1)
        joined, sizes = np.zeros(len(sought), bool), np.bincount(cluster)[cluster]
        for match, view, cosine in zip(matches.T, views.T, cosines.T, strict=True):
            tried = np.flatnonzero(~joined & (cosine > _WORTH_A_LOOK))
            tried = tried[_one_of_each(cluster[[sought[tried], match[tried]]], cosine[tried])]
            alike = np.zeros(len(sought), np.float32)
            for i in (tried[part] for part in parallel.slices(len(tried), _PAIRS)):
                one, other = load(match[i]), load(sought[i])
                alike[i] = likeness(one, other, VIEWS[view[i]])
                # Aligning follows a part that has moved, and so misses the background behind it.
                again = (alike[i] < LIKENESS) & (sizes[sought[i]] > 1)
                still = likeness_in_place(one[again], other[again])
                alike[i[again]] = np.maximum(alike[i[again]], still)
            joined |= alike > LIKENESS
            pairs = np.hstack([pairs, np.stack([sought, match])[:, alike > _RELATED]])
            strength = np.append(strength, alike[alike > _RELATED])
            cluster = clusters(pairs[:, strength > LIKENESS], n)
        grown = np.unique(cluster[sought[joined]])
        grown = grown[np.bincount(cluster)[grown] <= largest_burst(n)]
        sought = np.flatnonzero(np.isin(cluster, grown))
        if len(sought) > _MANY:
            sought = _best_linked(pairs[:, strength > LIKENESS], cluster)[grown]
    return pairs, strength


def _one_of_each(ends: Ints, cosines: Floats) -> Ints:
    """Of the (2, pairs) that would join the same two clusters, the likeliest."""
    order = np.argsort(-cosines, kind="stable")
    low, high = np.sort(ends[:, order].astype(np.int64), axis=0)
    first = np.unique(low << 32 | high, return_index=True)[1]
    return order[first[low[first] != high[first]]]


def _best_linked(pairs: Ints, cluster: Ints) -> Ints:
    """(clusters,) the picture that stands for each: the one with the most links."""
    order = np.argsort(-np.bincount(pairs.ravel(), minlength=len(cluster)), kind="stable")
    return order[np.unique(cluster[order], return_index=True)[1]]


def _outstanding(pairs: Ints, distance: Floats, most: int) -> Bools:
    """Which of a crowd's links join at most `most` pictures, far more closely than is usual."""
    distance = np.maximum(distance, _ROUNDING)
    close = distance < min(_FAR_CLOSER * float(np.quantile(distance, _TYPICAL)), _ALL_BUT_EQUAL)
    nodes, number = np.unique(pairs, return_inverse=True)
    cluster = clusters(number[:, close], len(nodes))
    ends = cluster[number]
    widest, nearest_other = np.zeros(len(nodes)), np.ones(len(nodes))
    np.maximum.at(widest, ends[0, close], distance[close])
    for end in ends:
        np.minimum.at(nearest_other, end[ends[0] != ends[1]], distance[ends[0] != ends[1]])
    apart = widest < _FAR_CLOSER * nearest_other
    return close & apart[ends[0]] & (np.bincount(cluster)[ends[0]] <= most)
