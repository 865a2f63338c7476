"""Noticing what a user has typed into the tables of a results folder.

Whenever a table is written, its labels are noted in a `Version`. A label cell that differs from its
version was typed. Earlier versions are kept too, because a spreadsheet that stayed open during a
run saves an old table over the new one, and that table's other cells must not count as typed.
"""

import csv
import json
import os
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from patchforest.core.errors import InputError
from patchforest.core.files import atomic, file_digest
from patchforest.data.labels.classes import spelling_key
from patchforest.data.labels.finding import existing
from patchforest.data.labels.home import Typed, keep_copy
from patchforest.data.labels.rows import NoHeader, Row, read_labels
from patchforest.data.tables import WORKBOOKS, cell_text, printable

SUGGESTIONS = "label_next.csv"
TABLES = (SUGGESTIONS, "doubtful.csv", "predictions.csv", "groups.csv", "skipped.csv")
_VERSIONS = ".written"
_KEPT = 5  # versions of a table, besides those that were typed into


@dataclass
class Version:
    root: str  # the images' folder
    header: list[str]
    rows: dict[str, list[str]]  # by path: the label, the confidence, the picture's digest
    contents: list[str] = field(default_factory=list)  # digests of files with nothing new in them

    def save(self, file: Path) -> None:
        with atomic(file) as temporary:
            temporary.write_text(json.dumps(vars(self)))

    def distance(self, rows: Sequence[Row]) -> int:
        """How many rows differ in what only we write."""
        ours = {(path, _number(cells[1])) for path, cells in self.rows.items()}
        return len(ours ^ {(row.path, _number(row.cells.get("confidence", ""))) for row in rows})


@dataclass(frozen=True)
class Edited:
    file: Path
    typed: list[Typed]
    version: Version  # with these labels in it, so that they are taken only once
    version_file: Path


def find_edits(folder: Path, root: str) -> list[Edited]:
    """The tables that have changed since they were written, also if saved as workbooks."""
    found = []
    for table in TABLES:
        for file in (folder / table, *((folder / table).with_suffix(s) for s in WORKBOOKS)):
            if file.is_file() and (edited := _edited(file, _version_files(folder / table), root)):
                found.append(edited)
    first: dict[str, Typed] = {}
    for typed in typed_in(found):
        other = first.setdefault(typed.digest or typed.path, typed)
        if spelling_key(other.label) != spelling_key(typed.label):
            raise InputError(
                f"{typed.path} is {other.label!r} in {other.where}, but {typed.label!r} in "
                f"{typed.where}. Make the two agree, or empty one."
            )
    return found


def typed_in(edits: Sequence[Edited]) -> list[Typed]:
    return [typed for edited in edits for typed in edited.typed]


def mark_taken(edits: Sequence[Edited]) -> None:
    """Call this once the labels are in their home. The tables are kept as the user left them."""
    for edited in edits:
        keep_copy(edited.file)
        edited.version.save(edited.version_file)


def replace_tables(
    source: Path, folder: Path, root: str, digests: Mapping[str, str], gather: Callable[[], None]
) -> None:
    """Copy the tables in `source` over those in `folder`, each right after a call of `gather`."""
    known = {printable(name): digest for name, digest in digests.items()}
    for table in (name for name in TABLES if (source / name).exists()):
        version, earlier = _version_of(source / table, root, known), _version_files(folder / table)
        with atomic(folder / table) as temporary:
            shutil.copyfile(source / table, temporary)
            gather()
            file = _version_file(folder / table, int(earlier[-1].stem) + 1 if earlier else 1)
            if not earlier:
                version.save(file)
        version.save(file)
        for old in earlier[:-_KEPT]:
            if len(_load(old).contents) < 2:
                old.unlink()


def _edited(file: Path, version_files: list[Path], root: str) -> Edited | None:
    content = file_digest(file)
    if version_files and content in _load(version_files[-1]).contents:
        return None
    try:
        rows = read_labels(file)
    except NoHeader:
        if file.stem != "skipped" and file.read_bytes().strip():
            raise
        rows = []
    versions = {path: _load(path) for path in reversed(version_files)}
    if not versions:  # only suggestions are known to have been written without any label
        written = (
            {}
            if file.stem == Path(SUGGESTIONS).stem
            else {r.path: [r.label or "", "", ""] for r in rows}
        )
        versions = {_version_file(file, 0): Version(root, ["path", "label"], written, [""])}
    version_file = min(versions, key=lambda path: versions[path].distance(rows))
    version = versions[version_file]
    typed = list(_changed(file, rows, version))
    if not typed and content in version.contents:
        return None
    version.contents[1:] = [content]
    return Edited(file, typed, version, version_file)


def _changed(file: Path, rows: Sequence[Row], version: Version) -> Iterator[Typed]:
    """Give the typed labels, and enter them in the version."""
    before = dict(version.rows)
    for row in rows:
        written, confidence, digest = before.get(row.path, ["", "", ""])
        if row.label and spelling_key(row.label) != spelling_key(written):
            version.rows[row.path] = [row.label, confidence, digest]
            path = row.path if digest else existing(row.path, [str(file.parent)]) or row.path
            path = os.path.relpath(path, version.root) if Path(path).is_absolute() else path
            own = {name: text for name, text in row.cells.items() if name not in version.header}
            yield Typed(path, row.label, digest, "", own, row.group, f"{file}, line {row.line}")


def _version_of(table: Path, root: str, digests: Mapping[str, str]) -> Version:
    with table.open(encoding="utf-8-sig", newline="") as file:
        reader, rows = csv.DictReader(file), {}
        for row in reader:
            path, label = cell_text(row["path"]), cell_text(row.get("label", ""))
            if label or path not in rows:  # a picture under `predict` may have a second row
                rows[path] = [label, row.get("confidence", ""), digests.get(path, "")]
        return Version(root, list(reader.fieldnames or ()), rows, [file_digest(table)])


def _version_file(table: Path, number: int) -> Path:
    return table.parent / _VERSIONS / table.stem / f"{number:06}.json"


def _version_files(table: Path) -> list[Path]:
    return sorted(_version_file(table, 0).parent.glob("[0-9]*.json"))


def _load(file: Path) -> Version:
    return Version(**json.loads(file.read_bytes()))


def _number(text: str) -> str:
    return spelling_key(text.replace(",", "."))
