"""The pictures and their labels. A change is in the labels' file before it shows here."""

import os
from collections.abc import Mapping
from dataclasses import replace

from patchforest.core.errors import InputError
from patchforest.data.collection import Collection, read_collection
from patchforest.data.labels.classes import CONFIRMED, WITHDRAWN, Classes, no_label_marks
from patchforest.data.labels.home import Home, Typed, merged
from patchforest.data.labels.matching import look_of
from patchforest.data.labels.names import Place
from patchforest.data.tables import printable, tidy
from patchforest.settings.config import Config

_LONGEST_NAME = 100
_FEW = 20  # pictures whose look is taken at once; the next run takes the others'


class Board:
    """Pictures are numbered in the order of their digests. Copies count once."""

    def __init__(self, config: Config, top: Place, collection: Collection) -> None:
        assert collection.keeping
        self.place, self._root = collection.keeping.place, collection.keeping.owner.root
        self._config, self._top = replace(config, name=self.place.name), top
        self._keeping, self._home = collection.keeping, Home(self.place.home)
        self._keeping.start()
        listed = [(d, p) for p, d in collection.pictures.by_picture.items()]
        self.digests = sorted({digest for digest, picture in listed if picture.split != "test"})
        self._number = {digest: i for i, digest in enumerate(self.digests)}
        self.copies = [(self._number[d], p.path) for d, p in listed if d in self._number]
        first = dict(reversed(listed))
        self.pictures = [first[digest] for digest in self.digests]
        self.names = [printable(os.path.relpath(p.name, self._root)) for p in self.pictures]
        self.labels: list[str | None] = []
        self.classes: list[str] = []  # in the order in which they came, so that their keys stay
        self.passed: set[int] = set()
        self._undoing: list[dict[int, tuple[str | None, Typed | None]]] = []
        self._take(collection)

    def refresh(self) -> bool:
        """Take in what another program has written to the file. Says whether there was any."""
        rows = self._home.read()
        if self._home.is_behind:
            rows = self._home.update(list)
        if rows == self._rows:
            return False
        self._take(read_collection(self._config, self._top))
        return True

    def label(self, numbers: Mapping[int, str | None], random: bool = False) -> None:
        self.refresh()
        meant = {name: name and self._class(name) for name in set(numbers.values())}
        cells = {name: self._cell(name) for name in meant.values()}
        rows = {row.digest: row for row in self._rows}
        before = {i: (self.labels[i], rows.get(self.digests[i])) for i in numbers}
        edits = [
            self._row(i, cells[meant[x]], random, len(numbers) <= _FEW) for i, x in numbers.items()
        ]
        self._write(edits, {i: meant[name] for i, name in numbers.items()})
        self._undoing.append(before)

    def undo(self) -> list[int]:
        """Take back the last change. Gives its pictures."""
        self.refresh()
        before = self._undoing[-1] if self._undoing else {}
        edits = [row or self._row(i, None) for i, (_, row) in before.items()]
        self._write(edits, {i: label for i, (label, _) in before.items()})
        del self._undoing[-1:]
        return list(before)

    def add_class(self, name: str) -> None:
        if (name := self._class(name)) not in self.classes:
            self.classes.append(name)

    def rename(self, old: str, new: str) -> None:
        """If `new` is a class already, the two are merged."""
        if old not in self.classes:
            raise InputError(f"There is no class {old!r}.")
        if (new := self._class(new)) == old:
            raise InputError(f"That is only another spelling of {old!r}. Choose another word.")
        place, is_new = self.classes.index(old), new not in self.classes
        self.label({i: new for i, label in enumerate(self.labels) if label == old})
        self.classes = [name for name in self.classes if name not in (old, new * is_new)]
        self.classes[place:place] = [new] * is_new

    @property
    def order(self) -> list[int]:
        """The labelled pictures, in the order in which they got their labels."""
        typed = [self._number[row.digest] for row in self._rows if row.digest in self._number]
        given = set(range(len(self.labels))).difference(typed)
        return [i for i in (*sorted(given), *typed) if self.labels[i]]

    @property
    def n_typed(self) -> int:
        return len(self._rows)

    @property
    def random(self) -> list[int]:
        return [self._number[r.digest] for r in self._rows if r.random and r.digest in self._number]

    def _take(self, collection: Collection) -> None:
        known = {
            d: p.known_label for p, d in collection.pictures.by_picture.items() if p.known_label
        }
        self.labels, self._rows = [known.get(digest) for digest in self.digests], self._home.read()
        self.classes += sorted(set(known.values()).difference(self.classes))

    def _write(self, edits: list[Typed], labels: Mapping[int, str | None]) -> None:
        def change(rows: list[Typed]) -> list[Typed]:
            return [row for row in merged(rows, edits) if row.label or any(row.cells.values())]

        is_first = not self.place.home.exists()
        try:
            self._rows = self._home.update(change)
        except OSError as error:
            raise InputError(f"{self.place.home} cannot be written: {error.strerror}.") from None
        if is_first:
            self._keeping.claim()
        for i, label in labels.items():
            self.labels[i] = label
        self.classes += sorted({*filter(None, labels.values())}.difference(self.classes))

    def _row(self, i: int, cell: str | None, random: bool = False, looks: bool = False) -> Typed:
        look = look_of(self.pictures[i]) if looks else ""
        return Typed(self.names[i], cell, self.digests[i], look, random=random)

    def _class(self, typed: str) -> str:
        name = tidy(typed)
        if not 0 < len(name) <= _LONGEST_NAME or no_label_marks([name], self.classes):
            raise InputError(
                f"{name!r} cannot be a class. Give a word of 1 to {_LONGEST_NAME} letters."
            )
        return Classes(self.classes).match(name, "The class")

    def _cell(self, name: str | None) -> str:
        """On the page every class is in sight, so one that is near another is meant."""
        if not name:
            return WITHDRAWN
        try:
            meant = Classes(set(self.classes) - {name}).admit([(name, "")])[name]
        except InputError:
            meant = ""
        return name if meant == name else name + CONFIRMED
