"""Listing the picture files under a folder."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from patchforest.core.errors import InputError
from patchforest.data.pictures.formats import is_picture_file, why_unreadable
from patchforest.data.tables import TABLES

# What systems and file servers leave among pictures, besides names that start with a dot.
LITTER = {"__macosx", "__pycache__", "@eadir", "#recycle", "$recycle.bin", "lost+found"}


@dataclass(frozen=True)
class Listing:
    files: list[tuple[str, tuple[str, ...]]] = field(default_factory=list)  # path, its subfolders
    skipped: list[tuple[str, str]] = field(default_factory=list)  # path, reason
    tables: list[Path] = field(default_factory=list)


def absolute(path: str | Path) -> str:
    """Links are not resolved, so that tables show the names that the user knows."""
    return os.path.abspath(os.path.expanduser(path))  # noqa: PTH100, PTH111


def walk(folder: Path, ignore: Sequence[Path] = ()) -> Listing:
    """List the pictures at any depth, sorted, following links but not entering `ignore`."""
    ignored = {Path(absolute(path)).resolve() for path in ignore}
    listing = Listing()

    def enter(path: str, folders: tuple[str, ...], trail: tuple[Path, ...]) -> None:
        with os.scandir(path) as scan:
            entries = list(scan)
        for entry in entries:
            if entry.name.startswith(".") or entry.name.lower() in LITTER:
                continue
            try:
                if entry.is_dir():
                    real = Path(entry.path).resolve()
                    loops = any(seen.is_relative_to(real) for seen in trail)
                    if not loops and real not in ignored:
                        enter(entry.path, (*folders, entry.name), (*trail, real))
                elif entry.name.lower().endswith(TABLES):
                    listing.tables.append(Path(entry.path))
                elif not is_picture_file(entry.path):
                    if reason := why_unreadable(entry.name):
                        listing.skipped.append((entry.path, reason))
                elif entry.is_file():
                    listing.files.append((entry.path, folders))
                else:
                    listing.skipped.append((entry.path, "a broken link, or not a plain file"))
            except OSError as error:
                listing.skipped.append((entry.path, f"cannot be opened: {error.strerror}"))

    top = absolute(folder)
    try:
        enter(top, (), (Path(top).resolve(),))
    except OSError as error:
        raise InputError(f"The folder {top} cannot be read: {error.strerror}.") from None
    listing.files.sort()
    listing.skipped.sort()
    listing.tables.sort()
    return listing
