"""Making a manifest of a user's folder or table."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from patchforest.core.errors import InputError
from patchforest.data.folders import read_layout
from patchforest.data.groups import group_level
from patchforest.data.labels.classes import UNLABELED, loosely, no_label_marks
from patchforest.data.labels.finding import Ids, existing, missing, none_found
from patchforest.data.labels.rows import NoHeader, Row, read_labels
from patchforest.data.manifest import Manifest, Picture
from patchforest.data.masks import find_masks
from patchforest.data.pictures.formats import ARCHIVES, is_picture_name, why_unreadable
from patchforest.data.sides import side_of
from patchforest.data.walk import Listing, absolute, walk

# Tables that label the pictures of their own folder, as Hugging Face and Roboflow export them.
METADATA = ("metadata.csv", "metadata.jsonl", "_classes.csv")


def scan_images(source: Path, ignore: Sequence[Path] = (), group: str | None = None) -> Manifest:
    """List the pictures of a folder with a subfolder for each class, or of a table."""
    source = _existing(source)
    if source.is_dir():
        return _scan_folder(source, ignore, group_level(group))
    if is_picture_name(source.name):
        raise InputError(
            f"{source} is one picture. Give a folder with a subfolder for each class, or a CSV."
        )
    return _scan_table(source, ignore)


def scan_unlabeled(folder_or_file: Path, ignore: Sequence[Path] = ()) -> Manifest:
    """List one picture, or those at any depth of a folder, to be classified."""
    source = _existing(folder_or_file)
    if source.is_dir():
        listing = _pictures_in(source, ignore)
        return Manifest([Picture(path) for path, _ in listing.files], listing.skipped)
    if reason := why_unreadable(source.name):
        raise InputError(f"{source}: {reason}.")
    return Manifest([Picture(str(source))])


def _existing(path: Path) -> Path:
    path = Path(absolute(path))
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    if path.is_file() and path.name.lower().endswith(ARCHIVES):
        raise InputError(f"{path} is an archive. Unpack it, and give the folder.")
    return path


def _without_masks(listing: Listing) -> Listing:
    masks = find_masks([path for path, _ in listing.files])
    skipped = [(mask, f"a mask of {Path(picture).name}") for mask, picture in masks.items()]
    files = [file for file in listing.files if file[0] not in masks]
    return Listing(files, sorted([*listing.skipped, *skipped]), listing.tables)


def _pictures_in(folder: Path, ignore: Sequence[Path]) -> Listing:
    listing = walk(folder, ignore)
    if listing.files:
        return _without_masks(listing)
    if listing.skipped:
        path, reason = listing.skipped[0]
        raise InputError(f"There are no usable pictures in {folder}. {path}: {reason}.")
    raise InputError(
        f"There are no pictures (JPEG, PNG, TIFF, HEIC, ...) in {folder} or its subfolders."
    )


def _scan_folder(folder: Path, ignore: Sequence[Path], level: int | None) -> Manifest:
    listing = _pictures_in(folder, ignore)
    listed = []
    for table in listing.tables:
        if table.name.lower() in METADATA:
            with suppress(NoHeader):  # it tells of other things than classes
                listed.append(_scan_table(table, ignore))
    manifest = read_layout(listing.files, folder.name, None if listed else level)
    manifest = _with_metadata(manifest, listed) if listed else manifest
    notes = manifest.notes
    if len({p.label for p in manifest.pictures} - {None}) < 2 and listing.tables:
        notes = [*notes, f"If {listing.tables[0]} holds the labels, give it as 'images'."]
    return Manifest(manifest.pictures, sorted({*listing.skipped, *manifest.skipped}), notes)


def _with_metadata(layout: Manifest, tables: Sequence[Manifest]) -> Manifest:
    """The tables' labels win, unless they only spell the subfolders' classes another way."""
    listed = {picture.path: picture for table in tables for picture in table.pictures}
    pairs = {(p.label, listed[p.path].label) for p in layout.pictures if p.path in listed}
    folders, labels = {folder for folder, _ in pairs}, {label for _, label in pairs}
    same = len(pairs) == len(folders) == len(labels) > 1 and None not in folders
    renamed = {label: folder for folder, label in pairs} if same else {}
    pictures = {
        p.path: p if same or p.label in labels else replace(p, label=None) for p in layout.pictures
    }
    for path, row in listed.items():
        side = row.split or pictures.get(path, row).split
        pictures[path] = replace(row, label=renamed.get(row.label, row.label), split=side)
    skipped = dict(row for manifest in (layout, *tables) for row in manifest.skipped)
    refused = {path for table in tables for path, _ in table.skipped}
    return Manifest(
        [pictures[path] for path in sorted(pictures.keys() - refused)],
        [row for row in skipped.items() if row[0] not in listed],
        list(dict.fromkeys(note for table in tables for note in table.notes)),
    )


def _scan_table(table: Path, ignore: Sequence[Path]) -> Manifest:
    rows = read_labels(table)
    if not rows:
        raise InputError(f"{table} lists no pictures. Add a row for each, under the header.")
    marks = no_label_marks(row.label for row in rows)
    rows = [replace(row, label=None) if row.label in marks else row for row in rows]
    folders = [str(table.parent)]
    paths = [existing(row.path, folders) for row in rows]
    if not any(paths):  # then they are ids
        ids = Ids(path for path, _ in _without_masks(walk(table.parent, ignore)).files)
        paths = [ids.find(table, row) for row in rows]
    if not any(paths):
        raise none_found(table, rows[0], folders)
    rows_of: dict[str, list[Row]] = defaultdict(list)
    skipped: dict[str, str] = {}
    for row, path in zip(rows, paths, strict=True):
        if path:
            rows_of[path].append(row)
        else:
            skipped.update([missing(table, row, folders)])
    _check_spellings(table, [row for same in rows_of.values() for row in same])
    pictures = []
    for path, same in sorted(rows_of.items()):
        readings = {Picture(path, row.label, _row_side(table, row), row.group) for row in same}
        readings = {picture for picture in readings if picture.label} or readings
        if reason := why_unreadable(path):
            skipped[path] = reason
        elif len(readings) > 1:
            lines = ", ".join(str(row.line) for row in same)
            skipped[path] = f"listed in rows that disagree ({table.name}, lines {lines})"
        else:
            pictures.append(readings.pop())
    notes = [f"In {table.name}, {mark!r} was read as no label." for mark in sorted(marks)]
    return Manifest(pictures, sorted(skipped.items()), notes)


def _row_side(table: Path, row: Row) -> str | None:
    if row.split is None or row.split.lower() in UNLABELED:
        return None
    if side := side_of(row.split):
        return side
    raise InputError(
        f"{table}, line {row.line}: the split is {row.split!r}. Write train, val, test or nothing."
    )


def _check_spellings(table: Path, rows: list[Row]) -> None:
    """Refuse "Cow" beside "cow": only the user knows whether that is a slip or, like "Aa", not."""
    first: dict[str, Row] = {}
    for row in rows:
        if row.label and (other := first.setdefault(loosely(row.label), row)).label != row.label:
            raise InputError(
                f"{table}: {other.label!r} (line {other.line}) and {row.label!r} (line {row.line}) "
                "differ only in case or spacing. Spell them alike, or rename one class."
            )
