"""Which pictures can be used, and which are so alike that they must stay together."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from patchforest.core.arrays import Bools, Bytes, Ints
from patchforest.data.manifest import Picture
from patchforest.data.nearcopies.sets import clusters, find_copies
from patchforest.data.split import Entry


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
    return _grouped(entries, thumbnail) if entries else [], skipped


def _grouped(entries: Sequence[Entry], thumbnail: Callable[[str], Bytes]) -> list[Entry]:
    """Join pictures of one file, of one named group, or of one subject."""
    digests, number = np.unique([entry.digest for entry in entries], return_inverse=True)
    tested = np.array([entry.picture.split == "test" for entry in entries])
    pairs, crowded = _near_copies([thumbnail(d) for d in digests.tolist()], number, tested)
    subjects = _named(digests, pairs)[number].tolist()
    files = [entry.digest.partition("#")[0] for entry in entries]
    # A space sorts first, so a group takes the user's name for it, which outlasts its members.
    names = [
        f" {e.picture.group}" if e.picture.group else f for e, f in zip(entries, files, strict=True)
    ]
    originals = [subject.partition("#")[0] for subject in subjects]
    nodes, node = np.unique(files + names + originals, return_inverse=True)
    file, name, original = np.split(node, 3)
    groups = _named(nodes, np.hstack([[file, name], [file, original]]))[file].tolist()
    return [
        replace(entry, group=group, subject=subject, crowded=bool(crowded[i]))
        for entry, group, subject, i in zip(entries, groups, subjects, number, strict=True)
    ]


def _near_copies(thumbnails: Sequence[Bytes], number: Ints, tested: Bools) -> tuple[Ints, Bools]:
    """Links between thumbnails, and which are crowded. `number` is each entry's thumbnail.

    The user's test pictures must not decide how the others are grouped. So those are searched
    alone, and the search over all adds only the clusters that hold a test picture.
    """
    everywhere, others = find_copies(thumbnails), np.unique(number[~tested])
    if len(others) in (0, len(thumbnails)):
        return everywhere.pairs, everywhere.crowded
    alone = find_copies([thumbnails[i] for i in others])
    cluster = clusters(everywhere.pairs, len(thumbnails))
    reach_a_test = np.isin(cluster[everywhere.pairs[0]], cluster[number[tested]])
    return np.hstack([others[alone.pairs], everywhere.pairs[:, reach_a_test]]), everywhere.crowded


def _named(names: np.ndarray, pairs: Ints) -> np.ndarray:
    """For each of the sorted `names`, the first that it is connected with."""
    cluster = clusters(pairs, len(names))
    return names[np.unique(cluster, return_index=True)[1]][cluster]
