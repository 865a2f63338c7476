"""Finding the picture that a row of a table names."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path, PurePath

from patchforest.core.errors import InputError
from patchforest.data.labels.rows import Row
from patchforest.data.manifest import Picture
from patchforest.data.pictures.formats import is_picture_name
from patchforest.data.tables import printable
from patchforest.data.walk import absolute


def places(written: str, folders: Sequence[str]) -> Iterator[str]:
    """Yield the absolute paths that a path in a table may mean, the most literal first."""
    slashed = written.replace("\\", "/")
    # macOS and other systems store the accents of one name differently.
    accents = (unicodedata.normalize(form, slashed) for form in ("NFC", "NFD"))
    for folder in folders:
        yield os.path.normpath(os.path.join(folder, written))  # noqa: PTH118
    for spelling in (slashed, *accents):
        for folder in folders:
            yield absolute(spelling if spelling.startswith("~/") else Path(folder, spelling))


def existing(written: str, folders: Sequence[str]) -> str | None:
    # Unlike `Path.is_file`, this never raises, as for a name that is too long.
    return next(filter(os.path.isfile, places(written, folders)), None)


def missing(table: Path, row: Row, folders: Sequence[str]) -> tuple[str, str]:
    """The entry in `Manifest.skipped` of a row whose file does not exist."""
    path = next(places(row.path.replace("\\", "/"), folders))
    return path, f"file not found ({table.name}, line {row.line})"


def none_found(table: Path, row: Row, folders: Sequence[str]) -> InputError:
    tried = " and ".join(dict.fromkeys(places(row.path.replace("\\", "/"), folders)))
    return InputError(
        f"None of the pictures in {table} was found. For {row.path!r} (line {row.line}), looked at "
        f"{tried}. Give paths that are absolute, or relative to the table's folder."
    )


class Ids:
    """Finds pictures by the end of their path, with or without its suffix."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._by_stem: dict[str, list[PurePath]] = defaultdict(list)
        for path in map(PurePath, paths):
            self._by_stem[_stem_key(path.name)].append(path)

    def find(self, table: Path, row: Row) -> str | None:
        wanted = PurePath(row.path.replace("\\", "/"))
        folders = wanted.parts[:-1]
        found = [
            path
            for path in self._by_stem.get(_stem_key(wanted.name), ())
            if path.parts[-1 - len(folders) : -1] == folders
        ]
        hints = table.stem.casefold(), (row.split or table.stem).casefold()
        for is_likelier in (
            lambda path: wanted.name in (path.name, path.stem),
            lambda path: row.label in path.parts[-2:-1],
            # train.csv, or the split `train`, goes with train/ or train_images/.
            lambda path: any(p.casefold().startswith(hints) for p in path.parts[-3:-1]),
        ):
            found = list(filter(is_likelier, found)) or found
        if len(found) > 1:
            raise InputError(
                f"{table}, line {row.line}: {row.path!r} could be {found[0]} or {found[1]}. Give "
                "the folder and the suffix too, or move the table nearer to its pictures."
            )
        return str(found[0]) if found else None


def _stem_key(name: str) -> str:
    """Spreadsheets save the id 0007 as 7, and data frames as 7.0."""
    stem = name.rpartition(".")[0] if is_picture_name(name) else name
    stem = unicodedata.normalize("NFC", stem).casefold()
    digits = stem.removesuffix(".0")
    return digits.lstrip("0") if digits.isdecimal() else stem


class Finder:
    """Finds the name of the picture that a row means, among known pictures or else on disk."""

    def __init__(self, pictures: Sequence[Picture]) -> None:
        self._files = [picture.path for picture in pictures if not picture.box]
        self._by_spelling = {printable(picture.name): picture.name for picture in pictures}

    def at(self, written: str, folders: Sequence[str]) -> str | None:
        for path in places(written, folders):
            if path in self._by_spelling:
                return self._by_spelling[path]
        file = existing(written, folders)
        return file and self._by_target.setdefault(os.path.realpath(file), file)

    def find(self, table: Path, row: Row, folders: Sequence[str]) -> str | None:
        return self.at(row.path, folders) or self._ids.find(table, row)

    @cached_property
    def _by_target(self) -> dict[str, str]:
        """A row may reach a known picture through a link."""
        return {os.path.realpath(path): path for path in self._files}

    @cached_property
    def _ids(self) -> Ids:
        return Ids(self._files)
