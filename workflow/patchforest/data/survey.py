"""Which pictures can be used, and which are so alike that they must stay together."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from patchforest.arrays import Bytes, Ints
from patchforest.data.manifest import Picture
from patchforest.data.split import Entry

NEAR = 0.04  # root mean square difference of two thumbnails, as a share of their contrast
MAX_COPIES = 10  # more pictures that are all alike are a fixed camera, not copies of one


def survey(
    pictures: Sequence[Picture],
    digests: Sequence[str],
    reasons: Mapping[str, str],
    thumbnail: Callable[[str], Bytes],
) -> tuple[list[Entry], list[tuple[str, str]]]:
    """The usable pictures, ordered by content, and the name and reason of each of the others."""
    copies = defaultdict(list)
    for picture, digest in zip(pictures, digests, strict=True):
        copies[digest].append(picture)
    entries: list[Entry] = []
    skipped: list[tuple[str, str]] = []
    for digest in sorted(copies):
        same = copies[digest]
        given = {p.given for p in same if p.given}
        if digest in reasons:
            skipped += [(p.name, reasons[digest]) for p in same]
        elif len(given or {p.label for p in same if p.label}) > 1:
            filed = " and ".join(
                f"{p.name} ({p.given or p.label})" for p in same if p.given or p.label
            )
            skipped += [(p.name, f"one picture under different labels: {filed}") for p in same]
        else:
            entries += [Entry(replace(p, given=min(given, default=None)), digest, "") for p in same]
    if not entries:
        return entries, skipped
    groups = _groups(entries, thumbnail)
    return [replace(e, group=group) for e, group in zip(entries, groups, strict=True)], skipped


def _groups(entries: Sequence[Entry], thumbnail: Callable[[str], Bytes]) -> list[str]:
    """Join pictures of one file, of one named group, or that look the same; name each cluster."""
    files = [entry.digest.partition("#")[0] for entry in entries]
    # A space sorts first, so a cluster takes the user's name for it, which outlasts its members.
    names = [
        f" {e.picture.group}" if e.picture.group else f for e, f in zip(entries, files, strict=True)
    ]
    nodes, number = np.unique(files + names, return_inverse=True)
    file_node, name_node = np.split(number, 2)
    alike = _near_duplicates(np.stack([thumbnail(entry.digest) for entry in entries]))
    edges = np.hstack([[file_node, name_node], file_node[alike]])
    cluster = _clusters(edges, len(nodes))
    return nodes[np.unique(cluster, return_index=True)[1]][cluster[file_node]].tolist()


def _near_duplicates(thumbnails: Bytes) -> Ints:
    """(2, pairs): pictures that differ no more than saving again or resizing makes them."""
    from scipy.spatial import KDTree

    n = len(thumbnails)
    coarse = thumbnails.reshape(n, 4, 4, 4, 4, 3).mean(axis=(2, 4, 5)).reshape(n, -1)
    nearest = KDTree(coarse).query(coarse, k=4, distance_upper_bound=8)[1]
    pairs = np.stack([np.arange(n).repeat(4), nearest.ravel()])
    pairs = pairs[:, (pairs[1] < n) & (pairs[0] != pairs[1])]
    one, other = thumbnails[pairs].astype(np.float32)
    difference = np.sqrt(((one - other) ** 2).mean(axis=(1, 2, 3)))
    pairs = pairs[:, difference < NEAR * one.std(axis=(1, 2)).mean(axis=1)]
    cluster = _clusters(pairs, n)
    return pairs[:, np.bincount(cluster)[cluster[pairs[0]]] <= MAX_COPIES]


def _clusters(edges: Ints, n: int) -> Ints:
    from scipy.sparse import coo_array, csgraph

    graph = coo_array((np.ones(edges.shape[1]), tuple(edges)), shape=(n, n))
    return csgraph.connected_components(graph, directed=False)[1]
