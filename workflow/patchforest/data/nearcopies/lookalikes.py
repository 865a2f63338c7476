"""Searching for the pictures whose rough outline is most like a given one's.

Each picture is looked for in 80 views: whole or cropped in nine ways, and mirrored or turned in
eight. A large collection is divided into cells of like pictures, and a view is sought in one cell.
"""

from collections.abc import Callable
from itertools import product

import numpy as np

from patchforest.core import parallel
from patchforest.core.arrays import Floats, Ints, unit_rows
from patchforest.data.nearcopies.overlay import ROUGH, outline, shrunk, spectrum, warped

_FREQUENCIES = 8  # along each side, in a signature
_WINDOWS = [  # a share of the side, and the centre's y and x
    (1, 0, 0),
    (0.8, 0, 0),
    *product([0.85], [-0.15, 0.15], [-0.15, 0.15]),
    *[(0.92, y, x) for y, x in [(-0.2, 0), (0.2, 0), (0, -0.2), (0, 0.2)]],
]
_CROPS = np.array([[[s, 0, y], [0, s, x], [0, 0, 1]] for s, y, x in _WINDOWS], np.float32)
_TURNS = np.array(
    [
        np.eye(3)[order] * [y, x, 1]
        for order, y, x in product([[0, 1, 2], [1, 0, 2]], [1, -1], [1, -1])
    ],
    np.float32,
)
VIEWS = (_CROPS[:, None] @ _TURNS).reshape(-1, 3, 3)  # warps, from a view to its picture
_ONE_CELL = 2000  # pictures; up to this many, the search is exact
_FILED = 2  # cells that hold each picture
_BLOCK = 2048  # pictures sought at a time
_PRODUCTS = 2**18  # held at a time: they fit the processor's cache


class Lookalikes:
    def __init__(self, n: int, thumbnails: Callable[[Ints], Floats]) -> None:
        self._crops = np.empty((n, len(_CROPS), _FREQUENCIES**2), np.float16)
        for part in parallel.slices(n, 256):
            self._crops[part] = _signatures(thumbnails(np.arange(part.start, part.stop)))
        self._whole = self._crops[:, 0].astype(np.float32)
        self._centres, self._cells = _divide(self._whole)

    def of(self, sought: Ints, clusters: Ints, count: int) -> tuple[Ints, Ints, Floats]:
        """Each sought picture's `count` best matches outside its cluster, the best first.

        All are (sought, count): the match, the view of the sought picture, and their cosine.
        """
        blocks = [
            _best_distinct(*self._by_view(sought[part], clusters), count)
            for part in parallel.slices(len(sought), _BLOCK)
        ]
        matches, views, cosines = map(np.concatenate, zip(*blocks, strict=True))
        return matches, views, cosines

    def _by_view(self, sought: Ints, clusters: Ints) -> tuple[Ints, Floats]:
        """(sought, views): each view's best match, and their cosine."""
        views = _turned(self._crops[sought].astype(np.float32)).reshape(-1, _FREQUENCIES**2)
        own = clusters[sought].repeat(len(VIEWS))
        matches, cosines = np.zeros(len(views), np.intp), np.full(len(views), -1, np.float32)
        asking = _members(_nearest(views, self._centres), len(self._cells))
        for members, visitors in zip(self._cells, asking, strict=True):
            if not len(members):
                continue
            signatures, theirs = self._whole[members].T.copy(), clusters[members]
            for part in parallel.slices(len(visitors), _PRODUCTS // len(members) + 1):
                rows = visitors[part]
                products = views[rows] @ signatures
                best = products.argmax(axis=1)
                kin = np.flatnonzero(theirs[best] == own[rows])
                products[kin] = np.where(own[rows[kin], None] == theirs, -1, products[kin])
                best[kin] = products[kin].argmax(axis=1)
                matches[rows], cosines[rows] = members[best], products[np.arange(len(rows)), best]
        return matches.reshape(len(sought), -1), cosines.reshape(len(sought), -1)


def _signatures(thumbnails: Floats) -> Floats:
    """(pictures, crops, frequencies²), of unit length."""
    small = shrunk(thumbnails, ROUGH)
    crops = warped(small.repeat(len(_CROPS), axis=0), np.tile(_CROPS, (len(small), 1, 1)))[0]
    return unit_rows(spectrum(outline(crops), _FREQUENCIES).reshape(len(small), len(_CROPS), -1))


def _turned(signatures: Floats) -> Floats:
    """(..., 8, frequencies²), in the order of `_TURNS`. A mirror negates the odd frequencies."""
    square = signatures.reshape(-1, _FREQUENCIES, _FREQUENCIES)
    both = np.stack([square, square.mT], axis=1).reshape(len(square), 2, 1, -1)
    odd = np.arange(_FREQUENCIES) % 2
    signs = [np.outer(y**odd, x**odd).ravel() for y, x in product([1, -1], [1, -1])]
    return (both * np.array(signs, np.float32)).reshape(*signatures.shape[:-1], 8, -1)


def _divide(signatures: Floats) -> tuple[Floats, list[Ints]]:
    """The cells' centres, by a few rounds of spherical k-means; and each cell's pictures."""
    n = len(signatures)
    if n <= _ONE_CELL:
        return signatures[:1], [np.arange(n)]
    centres = signatures[:: round(np.sqrt(n / _FILED))]
    for _ in range(3):
        members = _members(_nearest(signatures, centres), len(centres))
        centres = unit_rows(np.array([signatures[cell].sum(axis=0) for cell in members]))
    filed = np.concatenate(
        [
            np.argpartition(-signatures[part] @ centres.T, _FILED)[:, :_FILED].copy()
            for part in parallel.slices(n, _BLOCK)
        ]
    )
    # Only pictures that are all alike overfill a cell, and then some of them stand for the rest.
    cells = _members(filed.ravel(), len(centres))
    return centres, [places[:_ONE_CELL] // _FILED for places in cells]


def _nearest(signatures: Floats, centres: Floats) -> Ints:
    parts = parallel.slices(len(signatures), _PRODUCTS // len(centres))
    return np.concatenate([(signatures[part] @ centres.T).argmax(axis=1) for part in parts])


def _members(cell: Ints, n_cells: int) -> list[Ints]:
    ends = np.bincount(cell, minlength=n_cells).cumsum()
    return np.split(np.argsort(cell, kind="stable"), ends[:-1])


def _best_distinct(matches: Ints, cosines: Floats, count: int) -> tuple[Ints, Ints, Floats]:
    rows, found = np.arange(len(matches)), []
    for _ in range(count):
        view = cosines.argmax(axis=1)
        found.append((matches[rows, view], view, cosines[rows, view]))
        cosines = np.where(matches == matches[rows, view, None], -1, cosines)
    best, views, values = (np.stack(column, axis=1) for column in zip(*found, strict=True))
    return best, views, values
