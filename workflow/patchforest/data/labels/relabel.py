"""Laying further labels over those that pictures came with."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from patchforest.core.errors import InputError
from patchforest.data.labels.classes import WITHDRAWN, Classes, no_label_marks, spelling_key
from patchforest.data.labels.finding import Finder, missing, none_found
from patchforest.data.labels.rows import Row, read_labels
from patchforest.data.manifest import Manifest, Picture
from patchforest.data.pictures.formats import why_unreadable

_NAMED = 3  # overridden pictures that a note names


@dataclass(frozen=True)
class Given:
    """A label for the picture of that name."""

    name: str
    label: str
    group: str | None
    where: str  # the file and line, for messages
    chosen: bool = False


def relabel_from(manifest: Manifest, table: Path, root: str) -> Manifest:
    """A row's path is absolute, relative to its table or to the folder `root`, or an id."""
    folders, finder = [str(table.parent), root], Finder(manifest.pictures)
    rows = read_labels(table)
    marks = no_label_marks((r.label for r in rows), (p.known_label for p in manifest.pictures))
    labeled = [row for row in rows if row.label and row.label not in marks - {WITHDRAWN}]
    found = {row.line: finder.find(table, row, folders) for row in labeled}
    if labeled and not any(found.values()) and not any(finder.at(r.path, folders) for r in rows):
        raise none_found(table, labeled[0], folders)
    lost = [missing(table, row, folders) for row in labeled if not found[row.line]]
    given = _agreeing(table, [(name, row) for row in labeled if (name := found[row.line])])
    return relabel(replace(manifest, skipped=[*manifest.skipped, *lost]), list(given), table.name)


def _agreeing(table: Path, rows: Sequence[tuple[str, Row]]) -> Iterator[Given]:
    first: dict[str, Row] = {}
    for name, row in rows:
        other, where = first.setdefault(name, row), f"{table}, line {row.line}"
        if spelling_key(other.label) != spelling_key(row.label):
            raise InputError(
                f"{where}: {row.path} is {row.label!r} here but {other.label!r} on line "
                f"{other.line}. Delete one of the two rows."
            )
        yield Given(name, row.label or "", row.group, where)


def relabel(manifest: Manifest, labels: Sequence[Given], source: str) -> Manifest:
    """Set `Picture.given`. A picture from elsewhere is added, and "no label" withdraws one."""
    if not labels:
        return manifest
    pictures = {picture.name: picture for picture in manifest.pictures}
    skipped, overridden = dict(manifest.skipped), {}
    known = {name for picture in manifest.pictures for name in (picture.label, picture.given)}
    marks = no_label_marks((given.label for given in labels), known)
    meant = Classes(known).admit([(g.label, g.where) for g in labels if g.label not in marks])
    for given in labels:
        label = meant.get(given.label)
        if reason := why_unreadable(given.name):
            skipped[given.name] = reason
        elif label or given.name in pictures:
            picture = pictures.get(given.name) or Picture(given.name)
            if picture.known_label not in (None, label):
                change = f"{picture.known_label} to {label or 'none'}"
                overridden[given.name] = f"{Path(given.name).name} ({change})"
            chosen = given.chosen and bool(label) and not picture.known_label
            kept, group = label and picture.label, given.group or picture.group
            pictures[given.name] = replace(
                picture, label=kept, given=label, group=group, chosen=chosen
            )
            skipped.pop(given.name, None)
    notes = list(manifest.notes)
    if n := len(overridden):
        named = ", ".join(list(overridden.values())[:_NAMED])
        more = f" and {n - _NAMED:,} more" if n > _NAMED else ""
        notes.append(f"{source} overrides {n:,} label{'s' * (n > 1)}: {named}{more}.")
    ordered = sorted(pictures.values(), key=lambda picture: (picture.path, picture.box or ()))
    return Manifest(ordered, sorted(skipped.items()), notes)
