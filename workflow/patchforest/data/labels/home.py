"""The one file that holds every label typed for a run.

A spreadsheet that had the file open while we added to it will save its old rows over ours. So each
row says which writing of the file it is from, and a journal beside the file has what every writing
changed. Whatever is newer than the rows that are found is laid over them again.
"""

import fcntl
import io
import json
import os
import shutil
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from patchforest.core.files import atomic, file_digest
from patchforest.data.labels.rows import read_labels
from patchforest.data.tables import write_csv

RANDOM, DIGEST = "random", "digest"
_WORDS = {True: "yes", False: "no", None: ""}


@dataclass(frozen=True)
class Typed:
    path: str  # relative to the images' folder
    label: str | None  # as typed
    digest: str = ""  # of the picture's content when it was labelled, if that is known
    look: str = ""  # a coarse view of it, which outlasts saving it again
    cells: Mapping[str, str] = field(default_factory=dict)  # the user's own columns
    group: str | None = field(default=None, compare=False)  # one of those
    where: str = field(default="", compare=False)  # the file and line, for messages
    random: bool | None = None  # drawn at random to be labelled, or chosen; None if not by us

    @property
    def key(self) -> str:
        return self.digest or self.path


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
            result[i] = replace(
                edit,
                digest=edit.digest or old.digest,
                look=edit.look or old.look,
                cells={**old.cells, **filled},
                group=edit.group or old.group,
                random=old.random if old.label and old.random is not None else edit.random,
            )
    return result


class Home:
    def __init__(self, file: Path) -> None:
        self.file, self._journal = file, file.with_name(f".{file.stem}.journal")
        self._content, self._rows = "", list[Typed]()  # of the file, as last read or written
        self._is_plain = True  # it holds nothing but its rows
        self.is_behind = False  # it lacks labels that the journal has
        self._writing, self._labels = 0, dict[str, str | None]()  # the journal's last

    def read(self) -> list[Typed]:
        if not self.file.exists():
            self._content, self._rows, self._writing, self._labels = "", [], 0, {}
        elif (content := file_digest(self.file)) != self._content:
            rows, writing = self._parse()
            self._rows, self._content = self._recovered(rows, writing), content
            self.is_behind = self._rows != rows
        return self._rows

    def update(self, change: Callable[[list[Typed]], list[Typed]]) -> list[Typed]:
        """Change the rows as they now are, and have them on disk before this returns."""
        if not self.file.exists() and not change([]):
            return []
        self.file.parent.mkdir(parents=True, exist_ok=True)
        with self._journal.open("a+", encoding="utf-8") as journal:
            with suppress(OSError):  # not every file system has locks
                fcntl.flock(journal, fcntl.LOCK_EX)
            if not self.file.exists():
                journal.truncate(0)
            if (rows := change(before := self.read())) == before and not self.is_behind:
                return before
            self._writing += 1
            changed = [row for row in rows if self._labels.get(row.key) != row.label]
            gone = self._labels.keys() - {row.key for row in rows}
            changed += [Typed("", None, key) for key in gone if self._labels[key]]
            print(
                "\n" + json.dumps([self._writing, changed], default=vars), file=journal, flush=True
            )
            os.fsync(journal.fileno())
            if self.file.exists() and not self._is_plain:
                keep_copy(self.file)
            write_csv(self.file, *_table(rows, self._writing), marked="always")
            self.is_behind = False
            self._labels |= {row.key: row.label for row in changed}
            self._content, self._rows, self._is_plain = file_digest(self.file), rows, True
        return rows

    def _parse(self) -> tuple[list[Typed], int | None]:
        rows, writings = [], []
        for row in read_labels(self.file):
            cells, where = dict(row.cells), f"{self.file}, line {row.line}"
            digest, look, writing, *_ = *cells.pop(DIGEST, "").split("~"), "", ""
            random = {word: flag for flag, word in _WORDS.items()}.get(
                cells.pop(RANDOM, "").lower()
            )
            rows.append(Typed(row.path, row.label, digest, look, cells, row.group, where, random))
            writings += [int(writing)] if writing.isdecimal() else []
        write_csv(plain := io.StringIO(), *_table(rows, max(writings, default=0)))
        self._is_plain = self.file.read_bytes() == plain.getvalue().encode("utf-8-sig")
        return rows, max(writings, default=None)

    def _recovered(self, rows: list[Typed], writing: int | None) -> list[Typed]:
        """A newer label wins, unless the user has changed that very row."""
        seen: dict[str, str | None] = {}
        newer: dict[str, Typed] = {}
        self._writing = writing or 0
        for line in self._journal.read_text("utf-8").split("\n") if self._journal.exists() else ():
            with suppress(ValueError):  # an empty line, or one that a kill cut short
                number, changed = json.loads(line)
                self._writing = max(self._writing, number)
                for row in (Typed(**fields) for fields in changed):
                    if writing is None or number <= writing:
                        seen[row.key] = row.label
                    else:
                        newer[row.key] = row
        self._labels = seen | {key: row.label for key, row in newer.items()}
        found = {row.key: row.label for row in rows}
        missed = {key: row for key, row in newer.items() if found.get(key) == seen.get(key)}
        kept = [row for row in rows if row.key not in missed or missed[row.key].path]
        own = {row.path for row in kept if not row.digest}
        return merged(kept, [row for row in missed.values() if row.path and row.path not in own])


def keep_copy(file: Path) -> None:
    name = f"{file.stem}-{file_digest(file)[:8]}{file.suffix}"
    with atomic(file.parent / "edited" / name) as copy:
        shutil.copyfile(file, copy)


def _table(rows: Sequence[Typed], writing: int) -> tuple[list[str], list[list[str | None]]]:
    own = list(dict.fromkeys(name for row in rows for name in row.cells))
    # With the tildes, no spreadsheet takes a digest for a number.
    body = [
        [
            r.path,
            r.label,
            *map(r.cells.get, own),
            _WORDS[r.random],
            f"{r.digest}~{r.look}~{writing}",
        ]
        for r in rows
    ]
    return ["path", "label", *own, RANDOM, DIGEST], body
