"""Making a manifest of a user's folder or CSV, without opening any picture."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from patchforest.data.formats import is_picture_name, why_unreadable
from patchforest.data.labels import (
    Classes,
    is_file,
    loosely,
    missing,
    none_found,
    overlay_labels,
    places,
)
from patchforest.data.manifest import Manifest, Picture
from patchforest.data.tables import Row, read_labels, tidy
from patchforest.data.walk import Listing, absolute, walk
from patchforest.errors import InputError

__all__ = ["overlay_labels", "scan_images", "scan_unlabeled"]

UNLABELED = ("unlabeled", "unlabelled")
SPLITS = {"train": "train(ing)?", "val": "val|valid|validation|dev", "test": "test(ing)?"}


def scan_images(source: Path, ignore: Sequence[Path] = ()) -> Manifest:
    """List the pictures of a folder with a subfolder for each class, or of a CSV."""
    source = _existing(source)
    if source.is_dir():
        return _scan_folder(source, ignore)
    if is_picture_name(source.name):
        raise InputError(
            f"{source} is one picture. Give a folder with a subfolder for each class, or a CSV."
        )
    return _scan_csv(source)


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
    return path


def _pictures_in(folder: Path, ignore: Sequence[Path]) -> Listing:
    listing = walk(folder, ignore)
    if listing.files:
        return listing
    if listing.skipped:
        path, reason = listing.skipped[0]
        raise InputError(f"There are no usable pictures in {folder}. {path}: {reason}.")
    raise InputError(
        f"There are no pictures (JPEG, PNG, TIFF, HEIC, ...) in {folder} or its subfolders."
    )


def _scan_folder(folder: Path, ignore: Sequence[Path]) -> Manifest:
    listing = _pictures_in(folder, ignore)
    if not _is_presplit({folders for _, folders in listing.files}):
        pictures = [Picture(path, _class_of(folders)) for path, folders in listing.files]
        return Manifest(pictures, listing.skipped)
    training = (f[1:] for _, f in listing.files if f and _split_of(f[0]) == "train")
    classes = Classes(map(_class_of, training))
    pictures, skipped = [], list(listing.skipped)
    for path, folders in listing.files:
        if _class_of(folders) is None:
            pictures.append(Picture(path))
        elif split := _split_of(folders[0]):
            label = _class_of(folders[1:])
            pictures.append(Picture(path, label and classes.match(label, path), split))
        else:
            skipped.append((path, "lies beside the train and test folders, in neither"))
    return Manifest(_settle_splits(pictures), sorted(skipped))


@cache
def _class_of(folders: tuple[str, ...]) -> str | None:
    name = tidy(folders[0]) if folders else ""
    return name if name and name.lower() not in UNLABELED else None


@cache
def _split_of(name: str) -> str | None:
    """Read "train", "val" or "test" from names such as `Training`, `test_set` or `seg_train`."""
    for split, words in SPLITS.items():
        if re.fullmatch(rf"(.+[ _-])?({words})([ _-]?(set|data|images))?", name.strip().lower()):
            return split
    return None


def _is_presplit(subfolders: set[tuple[str, ...]]) -> bool:
    """Tell a split from classes, of which one may well be called "train"."""
    tops = {folders[0] for folders in subfolders if _class_of(folders)}
    splits = {_split_of(top) for top in tops}
    if "train" not in splits:
        return False
    holds_classes = any(len(f) > 1 and _split_of(f[0]) == "train" for f in subfolders)
    if splits & {"val", "test"}:
        return holds_classes or None not in splits
    return holds_classes and len(tops) == 1


def _settle_splits(pictures: list[Picture]) -> list[Picture]:
    """Leave only "train" and "test". Nothing is tuned on "val", so it trains unless it must test.

    A split with no labelled picture to test on could give no score, and is dropped.
    """
    labeled = {picture.split for picture in pictures if picture.label}
    settled: dict[str | None, str] = {}
    if labeled & {"val", "test"}:
        settled = {"train": "train", "test": "test"}
        settled["val"] = "train" if "test" in labeled else "test"
    return [
        p if p.split == settled.get(p.split) else replace(p, split=settled.get(p.split))
        for p in pictures
    ]


def _scan_csv(csv: Path) -> Manifest:
    rows = read_labels(csv)
    if not rows:
        raise InputError(f"{csv} lists no pictures. Add a row for each, under the header.")
    folders = [str(csv.parent)]
    rows_of: dict[str, list[Row]] = defaultdict(list)
    skipped: dict[str, str] = {}
    for row in rows:
        if path := next(filter(is_file, places(row.path, folders)), None):
            rows_of[path].append(row)
        else:
            skipped.update([missing(csv, row, folders)])
    if not rows_of:
        raise none_found(csv, rows[0], folders)
    _check_spellings(csv, [row for same in rows_of.values() for row in same])
    pictures = []
    for path, same in sorted(rows_of.items()):
        readings = {Picture(path, row.label, _row_split(csv, row), row.group) for row in same}
        readings = {picture for picture in readings if picture.label} or readings
        if reason := why_unreadable(path):
            skipped[path] = reason
        elif len(readings) > 1:
            lines = ", ".join(str(row.line) for row in same)
            skipped[path] = f"listed in rows that disagree ({csv.name}, lines {lines})"
        else:
            pictures.append(readings.pop())
    return Manifest(_settle_splits(pictures), sorted(skipped.items()))


def _row_split(csv: Path, row: Row) -> str | None:
    if row.split is None or row.split.lower() in UNLABELED:
        return None
    if split := _split_of(row.split):
        return split
    raise InputError(
        f"{csv}, line {row.line}: the split is {row.split!r}. Write train, val, test or nothing."
    )


def _check_spellings(csv: Path, rows: list[Row]) -> None:
    """Refuse "Cow" beside "cow": only the user knows whether that is a slip or, like "Aa", not."""
    first: dict[str, Row] = {}
    for row in rows:
        if row.label and (other := first.setdefault(loosely(row.label), row)).label != row.label:
            raise InputError(
                f"{csv}: {other.label!r} (line {other.line}) and {row.label!r} (line {row.line}) "
                "differ only in case or spacing. Spell them alike, or rename one class."
            )
