"""The one file that holds every label typed for a run."""

import io
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from patchforest.core.files import atomic, file_digest
from patchforest.data.labels.rows import read_labels
from patchforest.data.tables import write_csv

DIGEST = "digest"


@dataclass(frozen=True)
class Typed:
    path: str  # relative to the images' folder
    label: str | None  # as typed
    digest: str = ""  # of the picture's content when it was labelled, if that is known
    look: str = ""  # a coarse view of it, which outlasts saving it again
    cells: Mapping[str, str] = field(default_factory=dict)  # the user's own columns
    group: str | None = field(default=None, compare=False)  # one of those
    where: str = field(default="", compare=False)  # the file and line, for messages


def read_home(file: Path) -> list[Typed]:
    rows = []
    for row in read_labels(file) if file.exists() else ():
        cells = dict(row.cells)
        digest, _, look = cells.pop(DIGEST, "").partition("~")
        where = f"{file}, line {row.line}"
        rows.append(Typed(row.path, row.label, digest, look, cells, row.group, where))
    return rows


def merged(rows: Sequence[Typed], edits: Sequence[Typed]) -> list[Typed]:
    """An edit takes the place of its picture's row, and keeps that row's other cells."""
    result = list(rows)
    by_digest = {row.digest: i for i, row in enumerate(rows) if row.digest}
    by_path = {row.path: i for i, row in enumerate(rows)}
    for edit in edits:
        i = by_digest.get(edit.digest, by_path.get(edit.path))
        if i is None or (edit.digest and rows[i].digest not in ("", edit.digest)):
            result.append(edit)
        else:
            old, filled = result[i], {name: text for name, text in edit.cells.items() if text}
            kept = {"look": old.look, "digest": edit.digest or old.digest}
            result[i] = replace(
                edit, cells={**old.cells, **filled}, group=edit.group or old.group, **kept
            )
    return result


def write_home(file: Path, rows: Sequence[Typed]) -> None:
    """A file with more in it than its rows, such as a title, is first copied to `edited/`."""
    before = read_home(file)
    if list(rows) == before:
        return
    write_csv(plain := io.StringIO(), *_table(before))
    if file.exists() and file.read_bytes() != plain.getvalue().encode("utf-8-sig"):
        keep_copy(file)
    write_csv(file, *_table(rows), marked="always")


def keep_copy(file: Path) -> None:
    name = f"{file.stem}-{file_digest(file)[:8]}{file.suffix}"
    with atomic(file.parent / "edited" / name) as copy:
        shutil.copyfile(file, copy)


def _table(rows: Sequence[Typed]) -> tuple[list[str], list[list[str | None]]]:
    own = list(dict.fromkeys(name for row in rows for name in row.cells))
    # With the tilde, no spreadsheet takes a digest for a number.
    body = [
        [row.path, row.label, *map(row.cells.get, own), row.digest and f"{row.digest}~{row.look}"]
        for row in rows
    ]
    return ["path", "label", *own, DIGEST], body
