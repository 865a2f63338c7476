"""Finding in a table which column names the pictures, and which holds their labels."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from patchforest.core.errors import InputError
from patchforest.data.pictures.formats import is_picture_name
from patchforest.data.tables import OPEN_QUOTE, Sheet, read_sheets, tidy

HEADER_WITHIN = 30  # rows: a title and notes may stand above the header
# Headings, in lower case and without spaces or punctuation. An earlier pattern beats a later one.
HEADINGS = {
    "path": (
        "path",
        "(image|img|picture|photo|file)(file)?(path|name)?s?|paths",
        "(image|img|picture|photo|file)id",
        "id|name",
    ),
    "label": (
        "label",
        "(class|label|category)(name|label)?|labels|classes",
        "(class|label|category)id|target|diagnosis|dx|species|breed",
    ),
    "split": ("split", "subset|partition"),
    "group": ("group", "groupid|groups"),
}
_MARKS = dict.fromkeys(("true", "yes", "y", "x", "✓", "✔"), True)
_MARKS |= dict.fromkeys(("", "false", "no", "n"), False)


class NoHeader(InputError):
    """The table is not a label file at all."""


@dataclass(frozen=True, slots=True)
class Row:
    path: str  # as written
    label: str | None
    split: str | None = None  # as written
    group: str | None = None
    line: int = 0  # as a spreadsheet numbers it
    cells: Mapping[str, str] = field(default_factory=dict, compare=False)  # the others, by heading


@dataclass(frozen=True)
class _Layout:
    sheet: Sheet
    start: int  # rows before the first picture's
    header: list[str]
    marks: Sequence[int] = ()  # in place of a label column: one for each class


def read_labels(file: Path) -> list[Row]:
    """Read the rows of a table that gives pictures their labels. Every value stays text."""
    layout = _find_layout(file, read_sheets(file))
    header = layout.header
    columns = {name: _column(file, header, name) for name in HEADINGS}
    own = {columns["path"], columns["label"], *layout.marks}
    others = {i: h for i, h in enumerate(_distinct(header)) if i not in own}
    rows = []
    for line, cells in _records(layout):
        where = f"{file}, line {line}"
        if any("\n" in cell and _swallows_rows(cell, layout.sheet.delimiter) for cell in cells):
            raise InputError(f"{where}: {OPEN_QUOTE}.")
        beyond = {f"column {i + 1}": c for i, c in enumerate(cells) if c and i >= len(header)}
        if beyond and layout.sheet.delimiter:
            raise InputError(
                f"{where}: more values than the {len(header)} columns of the header. "
                f"Give each column a heading, and put double quotes around a value that contains "
                f"{layout.sheet.delimiter!r}."
            )
        path, label, split, group = ("" if i is None else cells[i] for i in columns.values())
        marked = [header[i] for i in layout.marks if _mark(cells[i])]
        for i in (i for i in layout.marks if _mark(cells[i]) is None):
            raise InputError(f"{where}: {cells[i]!r} under {header[i]!r} is neither 0 nor 1.")
        if len(marked) > 1:
            raise InputError(
                f"{where}: {path} is marked as both {marked[0]!r} and {marked[1]!r}. A picture has "
                "one class: keep one mark, or add a column for the combination."
            )
        label = tidy(marked[0] if marked else label)
        if path:
            rest = {heading: cells[i] for i, heading in others.items()}
            rows.append(
                Row(path, label or None, split or None, tidy(group) or None, line, rest | beyond)
            )
        elif label:
            raise InputError(
                f"{where}: the label {label!r} has no path. Add one, or delete the row."
            )
    return rows


def _find_layout(file: Path, sheets: Sequence[Sheet]) -> _Layout:
    for search in (_with_label_column, _with_class_columns, _without_header):
        found = [layout for layout in map(search, sheets) if layout]
        if len(found) > 1 and found[0].sheet.name:
            names = " and ".join(repr(layout.sheet.name) for layout in found)
            raise InputError(f"{file}: the sheets {names} each hold labels. Put them on one.")
        if found:
            return found[0]
    if fault := next((sheet.fault for sheet in sheets if sheet.fault), None):
        raise InputError(f"{file}, {fault}.")
    firsts = (next(filter(any, sheet.rows), []) for sheet in sheets)
    first = max((",".join(_trimmed(row)) for row in firsts), key=len, default="")
    raise NoHeader(
        f"{file} needs a header with the columns 'path' and 'label', as in 'path,label', or a "
        "column of 0 and 1 for each class; "
        + (f"its first line is {first[:80]!r}." if first else "it is empty.")
    )


def _headers(sheet: Sheet) -> Iterator[_Layout]:
    """The early rows that name a column of pictures."""
    for line, cells in enumerate(sheet.rows[:HEADER_WITHIN], 1):
        if _headed(cells, "path"):
            yield _Layout(sheet, line, _trimmed(cells))


def _with_label_column(sheet: Sheet) -> _Layout | None:
    return next((layout for layout in _headers(sheet) if _headed(layout.header, "label")), None)


def _with_class_columns(sheet: Sheet) -> _Layout | None:
    for layout in _headers(sheet):
        header, body = layout.header, [cells for _, cells in _records(layout)]
        known = {i for name in HEADINGS for i in _headed(header, name)}
        columns = {i: [_mark(cells[i]) for cells in body] for i in range(len(header))}
        # A column that is marks but for a slip is a class too, which must not go missing.
        marks = [
            i
            for i, read in columns.items()
            if header[i] and i not in known and not _headed([header[i]], "path")
            if None not in read or (any(read) and 2 * read.count(None) < len(read))
        ]
        if len(marks) > 1 and any(any(columns[i]) for i in marks):
            return _Layout(sheet, layout.start, header, marks)
    return None


def _mark(cell: str) -> bool | None:
    try:
        return {0.0: False, 1.0: True}.get(float(cell.replace(",", ".")))
    except ValueError:
        return _MARKS.get(cell.lower())


def _without_header(sheet: Sheet) -> _Layout | None:
    first = _trimmed(next(filter(any, sheet.rows), []))
    is_pair = len(first) == 2 and is_picture_name(first[0])
    return _Layout(sheet, 0, ["path", "label"]) if is_pair else None


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max((i + 1 for i, cell in enumerate(cells) if cell), default=0)]


def _distinct(header: list[str]) -> list[str]:
    """A column without a heading of its own is known by its number."""
    return [h if h and h not in header[:i] else f"column {i + 1}" for i, h in enumerate(header)]


def _records(layout: _Layout) -> Iterator[tuple[int, list[str]]]:
    """The line and the cells of each row that is not empty, a comment or the header again."""
    for line, cells in enumerate(layout.sheet.rows[layout.start :], layout.start + 1):
        if any(cells) and cells[: len(layout.header)] != layout.header and not _is_comment(cells):
            yield line, cells


def _is_comment(cells: list[str]) -> bool:
    return cells[0].startswith("#") and not any(cells[1:]) and not is_picture_name(cells[0])


def _swallows_rows(cell: str, delimiter: str) -> bool:
    """A note may span lines, but a cell that holds later rows has lost its closing quote."""
    later_lines = cell.partition("\n")[2].replace("\n", delimiter)
    return bool(delimiter) and any(is_picture_name(p.strip()) for p in later_lines.split(delimiter))


def _headed(header: list[str], name: str) -> list[int]:
    headings = [re.sub(r"[\W_]", "", cell.casefold()) for cell in header]
    found = ([i for i, h in enumerate(headings) if re.fullmatch(p, h)] for p in HEADINGS[name])
    return next(filter(None, found), [])


def _column(file: Path, header: list[str], name: str) -> int | None:
    found = _headed(header, name)
    if len(found) > 1:
        rivals = " and ".join(repr(header[i]) for i in found)
        raise InputError(
            f"{file}: the columns {rivals} could each be the {name}. Call just one {name!r}."
        )
    return found[0] if found else None
