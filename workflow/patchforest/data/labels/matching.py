"""Finding the pictures of typed labels again, though they were renamed, moved or saved anew."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image

from patchforest.core import parallel
from patchforest.core.errors import InputError
from patchforest.core.files import file_digest
from patchforest.data.labels.classes import spelling_key
from patchforest.data.labels.finding import Finder, places
from patchforest.data.labels.home import Typed
from patchforest.data.labels.relabel import Given, relabel
from patchforest.data.labels.rows import Row
from patchforest.data.manifest import Manifest, Picture
from patchforest.data.pictures.images import read_image
from patchforest.data.tables import printable

_LOOK_BITS = 8  # of 64, that saving a picture again may flip
# Of two rows for one picture the higher wins: a row without a digest was typed since the last run.
_BY_LOOK, _BY_CONTENT, _BY_PATH = range(3)


@dataclass(frozen=True)
class _Match:
    row: Typed
    picture: Picture | None = None
    digest: str = ""
    rank: int = _BY_PATH
    fault: str = ""  # why there is no picture


class Matched:
    def __init__(
        self, rows: Sequence[Typed], pictures: Mapping[Picture, str], home: Path, root: str
    ) -> None:
        """`pictures` gives the digest of every picture that the run knows."""
        self._home, self._root = home, root
        self._folders = [root, str(home.absolute().parent), str(home.absolute().parent.parent)]
        self._named = {picture.name: (picture, digest) for picture, digest in pictures.items()}
        self._copies: dict[str, list[Picture]] = defaultdict(list)
        for picture, digest in pictures.items() if rows else ():
            self._copies[digest].append(picture)
        finder = Finder(list(pictures) if rows else [])
        at_path = [self._at(finder, row) for row in rows]
        held = {m.digest for m in at_path if m.picture and m.digest == m.row.digest}
        self._matches = _without_rivals([self._match(match, held) for match in at_path])

    def __bool__(self) -> bool:
        """Whether these can be labels of these pictures."""
        labeled = [match for match in self._matches if match.row.label]
        return not labeled or any(m.picture and m.picture.name in self._named for m in labeled)

    def laid_over(self, manifest: Manifest) -> Manifest:
        own, given, lost = {picture.name for picture in manifest.pictures}, [], []
        for match in (match for match in self._matches if match.row.label):
            row = match.row
            if match.picture:
                names = [p.name for p in self._copies[match.digest] if p.name in own]
                where = row.label or "", row.group, row.where, row.random is False
                given += [Given(name, *where) for name in names or [match.picture.name]]
            else:
                lost.append((next(places(row.path, [self._root])), match.fault))
        result = relabel(manifest, given, str(self._home))
        labeled = {picture.name for picture in result.pictures if picture.given}
        lost = [(path, fault) for path, fault in lost if path not in labeled]
        note = f"{len(lost):,} of the labels in {self._home} found no picture: see skipped.csv."
        return Manifest(
            result.pictures, sorted(result.skipped + lost), result.notes + [note] * bool(lost)
        )

    def rows(self) -> list[Typed]:
        """Each row with its picture's present path, digest and look."""

        def renewed(match: _Match) -> Typed:
            if not match.picture:
                return match.row
            path = printable(os.path.relpath(match.picture.name, self._root))
            look = match.row.look if match.rank == _BY_CONTENT else ""
            return replace(
                match.row, path=path, digest=match.digest, look=look or look_of(match.picture)
            )

        with parallel.threads(None):
            return list(parallel.each(renewed, self._matches))

    def _at(self, finder: Finder, row: Typed) -> _Match:
        name = finder.at(row.path, self._folders)
        if not name and not row.digest:  # it may be an id
            name = finder.find(self._home, Row(row.path, row.label), self._folders)
        if name in self._named:
            return _Match(row, *self._named[name])
        with suppress(OSError):
            if name:
                return _Match(row, Picture(name), file_digest(name))
        return _Match(row, fault=f"labelled in {self._home}, but not found")

    def _match(self, at_path: _Match, held: set[str]) -> _Match:
        row = at_path.row
        if row.digest and row.digest == at_path.digest:
            return replace(at_path, rank=_BY_CONTENT)
        if not row.digest or (at_path.picture and row.digest in held):  # a row that was copied
            return at_path
        if self._copies[row.digest]:
            return _Match(row, self._copies[row.digest][0], row.digest, _BY_CONTENT)
        if not at_path.picture or _look_alike(row.look, look_of(at_path.picture)):
            return replace(at_path, rank=_BY_LOOK)
        fault = (
            f"its label in {self._home} is not used, because another picture had this name then; "
            "empty that row's digest to use it"
        )
        return _Match(row, fault=fault)


def _without_rivals(matches: Sequence[_Match]) -> list[_Match]:
    best: dict[str, _Match] = {}
    for match in sorted(matches, key=lambda match: -match.rank):
        if match.picture and match.row.label:
            other = best.setdefault(match.digest, match)
            if other.rank == match.rank and spelling_key(other.row.label) != spelling_key(
                match.row.label
            ):
                raise InputError(
                    f"{match.row.where}: {match.row.path} is {match.row.label!r} here, but "
                    f"{other.row.label!r} in {other.row.where}. Delete one of the two rows."
                )
    # A beaten row loses its label, but keeps the user's other cells.
    beaten = [m.row.label and m.picture and best[m.digest] is not m for m in matches]
    return [
        replace(match, row=replace(match.row, label=None)) if lost else match
        for match, lost in zip(matches, beaten, strict=True)
        if not lost or any(match.row.cells.values())
    ]


def look_of(picture: Picture) -> str:
    """Which of 8 x 8 cells are brighter than the median one."""
    try:
        pixels = read_image(picture.path, picture.box, max_edge=64)
    except InputError:
        return ""
    cells = np.asarray(Image.fromarray(pixels).convert("F").resize((8, 8), Image.Resampling.BOX))
    return np.packbits(cells > np.median(cells)).tobytes().hex()


def _look_alike(one: str, other: str) -> bool:
    try:
        return (int(one, 16) ^ int(other, 16)).bit_count() <= _LOOK_BITS
    except ValueError:
        return False
