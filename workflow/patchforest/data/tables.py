"""Reading label files as people and spreadsheets save them, and writing tables for spreadsheets."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from numbers import Number
from pathlib import Path
from typing import TextIO

from patchforest.data.formats import is_picture_name
from patchforest.errors import InputError
from patchforest.files import atomic

DELIMITERS = ",;\t|"
HEADER_WITHIN = 30  # rows: a title and notes may stand above the header
# Headings, in lower case and without spaces or punctuation. A column's own name beats the others.
HEADINGS = {
    "path": r"(image|img|picture|photo|file)(file)?(path|name)?s?|paths",
    "label": r"(class|label|category)(name|label)?|labels|classes",
    "split": r"subset|partition",
    "group": r"groupid|groups",
}
# Apostrophes before a formula are matched too, so that stripping one always undoes adding one.
FORMULA = re.compile(r"'*(\s*[=+\-@]|[\t\r])")
INVISIBLE = "\ufeff\u200b"  # left by joining files and by pasting from web pages


@dataclass(frozen=True, slots=True)
class Row:
    path: str  # as written
    label: str | None
    split: str | None  # as written
    group: str | None
    line: int  # from 1


def read_labels(csv: Path) -> list[Row]:
    """Read the rows of a file with a path and a label column. Every value stays text."""
    text = _read_text(csv)
    delimiter, header_line, header = _find_header(csv, text)
    columns = _columns(csv, header)
    rows = []
    for line, cells in _records(csv, text, delimiter):
        if line <= header_line or cells[: len(header)] == header:
            continue
        if any(cells[len(header) :]):
            raise InputError(
                f"{csv}, line {line}: more values than the {len(header)} columns of the header. "
                f"Put double quotes around a value that contains {delimiter!r}."
            )
        values = {name: cells[i] for name, i in columns.items() if i < len(cells) and cells[i]}
        label, group = (tidy(values.get(name, "")) or None for name in ("label", "group"))
        if "path" in values:
            rows.append(Row(values["path"], label, values.get("split"), group, line))
        elif label:
            raise InputError(
                f"{csv}, line {line}: the label {label!r} has no path. Add one, or delete the row."
            )
    return rows


def write_csv(
    target: Path | TextIO, header: Sequence[object], rows: Iterable[Iterable[object]]
) -> None:
    """Write a table in which a spreadsheet finds no formula. A path appears whole or not at all."""
    if isinstance(target, Path):
        with atomic(target) as partial, partial.open("w", encoding="utf-8", newline="") as file:
            write_csv(file, header, rows)
        return
    writer = csv.writer(target, lineterminator="\n")
    writer.writerow(map(_written, header))
    writer.writerows(map(_written, row) for row in rows)


def printable(text: str) -> str:
    """Spell out the bytes of a file name that are not UTF-8, as `\\udce9`."""
    return text.encode("utf-8", "backslashreplace").decode("utf-8")


def tidy(name: str) -> str:
    """Give one form to names that look the same: accents composed, single spaces, none around."""
    return " ".join(unicodedata.normalize("NFC", printable(name)).split())


def _written(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, Number):
        return str(value) if value == value else ""  # only NaN differs from itself
    text = printable(str(value))
    return f"'{text}" if FORMULA.match(text) else text


def _read(cell: str) -> str:
    cell = cell.strip().strip(INVISIBLE)
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell


def _read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8".') from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None


def _records(path: Path, text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Yield the first line and the cells of each row that is neither empty nor a comment."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for record in reader:
            cells = [_read(cell) for cell in record]
            # A note may span lines, but a cell that holds later rows has lost its closing quote.
            if reader.line_num > line and any(_swallows_rows(c, delimiter) for c in cells):
                raise csv.Error("a double quote is not closed")
            if any(cells) and not _is_comment(cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: {error}. Check that row's quotes.") from None


def _is_comment(cells: list[str]) -> bool:
    return cells[0].startswith("#") and not any(cells[1:]) and not is_picture_name(cells[0])


def _swallows_rows(cell: str, delimiter: str) -> bool:
    later_lines = cell.partition("\n")[2].replace("\n", delimiter)
    return any(is_picture_name(part.strip()) for part in later_lines.split(delimiter))


def _find_header(path: Path, text: str) -> tuple[str, int, list[str]]:
    """Find the delimiter under which an early row names both columns; also its line and cells."""
    starts: dict[str, list[tuple[int, list[str]]]] = {delimiter: [] for delimiter in DELIMITERS}
    for delimiter, start in starts.items():
        with suppress(InputError):  # under the right delimiter, the full read reports it
            for line, cells in islice(_records(path, text, delimiter), HEADER_WITHIN):
                if _headed(cells, "path") and _headed(cells, "label"):
                    return delimiter, line, cells
                start.append((line, cells))
    for delimiter, start in starts.items():
        if start and len(start[0][1]) == 2 and is_picture_name(start[0][1][0]):
            return delimiter, 0, ["path", "label"]
    first = text.strip().partition("\n")[0]
    found = f"its first line is {first[:80]!r}" if first else "it is empty"
    raise InputError(
        f"{path} needs a header with the columns 'path' and 'label', as in 'path,label'; {found}."
    )


def _headed(header: list[str], name: str) -> list[int]:
    headings = [re.sub(r"[\W_]", "", cell.casefold()) for cell in header]
    exact = [i for i, heading in enumerate(headings) if heading == name]
    return exact or [i for i, text in enumerate(headings) if re.fullmatch(HEADINGS[name], text)]


def _columns(path: Path, header: list[str]) -> dict[str, int]:
    columns = {}
    for name in HEADINGS:
        found = _headed(header, name)
        if len(found) > 1:
            rivals = " and ".join(repr(header[i]) for i in found)
            raise InputError(
                f"{path}: the columns {rivals} could each be the {name}. Call just one {name!r}."
            )
        if found:
            columns[name] = found[0]
    return columns
