"""Matching the rows of label files to pictures, and their labels to classes."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from patchforest.data.formats import why_unreadable
from patchforest.data.manifest import Manifest, Picture
from patchforest.data.tables import Row, printable, read_labels
from patchforest.data.walk import absolute
from patchforest.errors import InputError


class Classes:
    """The known class names, found again however a person or a spreadsheet respells them."""

    def __init__(self, names: Iterable[str | None]) -> None:
        self._spellings: dict[str, set[str]] = defaultdict(set)
        for name in filter(None, set(names)):
            self._spellings[self._key(name)].add(name)

    def match(self, label: str, where: str) -> str:
        """Give the class that `label` means. One that resembles none becomes a class."""
        spellings = self._spellings[self._key(label)]
        if not spellings:
            spellings.add(label)
        if label in spellings:
            return label
        if len(spellings) > 1:
            rivals = " or ".join(map(repr, sorted(spellings)))
            raise InputError(f"{where}: {label!r} could mean {rivals}. Spell it as one of them.")
        return next(iter(spellings))

    @staticmethod
    def _key(label: str) -> str:
        # Spreadsheets save 007 as 7, and data frames save 7 as 7.0.
        number = re.fullmatch(r"0*(\d+)(\.0)?", label)
        return number[1] if number else loosely(label)


def loosely(label: str) -> str:
    """What is left of a label without its case and spacing."""
    return "".join(label.casefold().split())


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


def is_file(path: str) -> bool:
    """Unlike `Path.is_file`, this never raises, as for a name that is too long."""
    return os.path.isfile(path)  # noqa: PTH113


def missing(csv: Path, row: Row, folders: Sequence[str]) -> tuple[str, str]:
    """The entry in `Manifest.skipped` of a row whose file does not exist."""
    path = next(places(row.path.replace("\\", "/"), folders))
    return path, f"file not found ({csv.name}, line {row.line})"


def none_found(csv: Path, row: Row, folders: Sequence[str]) -> InputError:
    tried = " and ".join(dict.fromkeys(places(row.path.replace("\\", "/"), folders)))
    return InputError(
        f"None of the pictures in {csv} was found. For {row.path!r} (line {row.line}), looked at "
        f"{tried}. Give paths that are absolute, or relative to the CSV's folder."
    )


def overlay_labels(manifest: Manifest, csvs: Sequence[Path], root: Path) -> Manifest:
    """Set `Picture.given` from label files, of which later ones win.

    A row's path is absolute, relative to its file, or relative to the folder `root`.
    """
    if not csvs:
        return manifest
    pictures = {picture.name: picture for picture in manifest.pictures}
    skipped = dict(manifest.skipped)
    classes = Classes(name for p in manifest.pictures for name in (p.label, p.given))
    finder = _Finder(manifest.pictures)
    for csv in (Path(absolute(path)) for path in csvs):
        folders = [str(csv.parent), absolute(root)]
        rows = read_labels(csv)
        lines: dict[str, int] = {}
        for row in rows:
            if row.label is None:
                continue
            name = finder.find(row.path, folders)
            if name is None:
                skipped.update([missing(csv, row, folders)])
            elif reason := why_unreadable(name):
                skipped[name] = reason
            else:
                where = f"{csv}, line {row.line}"
                label = classes.match(row.label, where)
                picture = pictures.get(name) or Picture(name, group=row.group)
                if name in lines and picture.given != label:
                    raise InputError(
                        f"{where}: {row.path} is {label!r} here but {picture.given!r} on line "
                        f"{lines[name]}. Delete one of the two rows."
                    )
                lines[name] = row.line
                pictures[name] = replace(picture, given=label)
                skipped.pop(name, None)
        if any(row.label for row in rows) and not any(finder.find(r.path, folders) for r in rows):
            raise none_found(csv, rows[0], folders)
    ordered = sorted(pictures.values(), key=lambda picture: (picture.path, picture.box or ()))
    return Manifest(ordered, sorted(skipped.items()))


class _Finder:
    """Finds the name of the picture that a row means, whether or not it is in the manifest."""

    def __init__(self, pictures: Sequence[Picture]) -> None:
        self._pictures = pictures
        self._by_spelling = {printable(picture.name): picture.name for picture in pictures}
        self._by_target: dict[str, str] = {}

    def find(self, written: str, folders: Sequence[str]) -> str | None:
        for path in places(written, folders):
            if path in self._by_spelling:
                return self._by_spelling[path]
        file = next(filter(is_file, places(written, folders)), None)
        if file is None:
            return None
        # The row may reach a known picture through a link. Resolving all is slow, so it waits.
        if not self._by_target:
            self._by_target = {
                os.path.realpath(p.path): p.name for p in self._pictures if not p.box
            }
        return self._by_target.setdefault(os.path.realpath(file), file)
