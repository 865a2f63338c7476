"""A run's name, and the labels that were typed under it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from patchforest.data.labels import names
from patchforest.data.labels.edits import (
    SUGGESTIONS,
    TABLES,
    Edited,
    find_edits,
    mark_taken,
    replace_tables,
    typed_in,
)
from patchforest.data.labels.home import Typed, merged, read_home, write_home
from patchforest.data.labels.matching import Matched
from patchforest.data.labels.names import Owner, Place
from patchforest.data.labels.relabel import relabel_from
from patchforest.data.manifest import Manifest, Picture


@dataclass(frozen=True)
class Keeping:
    """What a run is to write of the labels that it has read. A dry run writes none of it."""

    place: Place
    owner: Owner
    last: Owner  # as the last run of this name left it
    read: list[Typed]  # the home's rows, with the edits that were waiting ...
    renewed: list[Typed]  # ... and the same with their pictures' present paths and digests
    n_waiting: int

    def start(self) -> None:
        self._gather()
        self.place.give_to(
            replace(self.owner, n_labels=self.last.n_labels, classes=self.last.classes)
        )

    def publish(self, report: Path, digests: Mapping[str, str]) -> None:
        """Replace the tables. More may have been typed into them meanwhile."""
        replace_tables(report, self.place.folder, self.owner.root, digests, self._gather)
        self.place.give_to(self.owner)

    def _gather(self) -> None:
        rows, edits = _read(self.place, self.last.root)
        write_home(self.place.home, self.renewed if rows == self.read else rows)
        mark_taken(edits)

    @property
    def is_due(self) -> bool:
        return bool(self.n_waiting) or self.read != self.renewed or self.owner != self.last


class TypedLabels:
    def __init__(
        self,
        place: Place,
        title: str,
        origin: str,
        root: str,
        pictures: Mapping[Picture, str],
        new: Mapping[Picture, str],
    ) -> None:
        """`place` has the user's name, if any. The pictures come with their digests."""
        self._root, self._pictures = root, {**new, **pictures}
        self._at = cache(self._match)
        digests = set(pictures.values())
        self._owner = names.owner_of(origin, root, digests, bool(place.name))
        if place.name:
            name = names.checked_name(place, digests, self._fit)
        else:
            name = names.default_name(place, title, self._owner, digests, self._fit)
        self.place = place.named(name)

    def laid_over(self, manifest: Manifest) -> Manifest:
        return self._at(self.place)[0].laid_over(manifest)

    def with_table(self, manifest: Manifest, table: Path) -> Manifest:
        """Lay a table of `labels` over the others. A run's own are read through its home."""
        place = place_typed_into(table, self.place)
        if place == self.place:
            return manifest
        if place and table.name == SUGGESTIONS and (table.exists() or place.home.exists()):
            return self._at(place)[0].laid_over(manifest)
        return relabel_from(manifest, table, self._root)

    def keeping(self, manifest: Manifest) -> tuple[Keeping, list[str]]:
        """Also what is new in these, the run's final labels, since the last run of its name."""
        labels = [picture.known_label for picture in manifest.pictures if picture.known_label]
        owner = replace(self._owner, n_labels=len(labels), classes=sorted(set(labels)))
        last, (matched, rows, n) = self.place.owner() or self._owner, self._at(self.place)
        news = [f"Moved {n:,} typed label{'s' * (n > 1)} to {self.place.home}."] * bool(n)
        known = last.classes or [p.label for p in manifest.pictures if p.label]
        if new := sorted(set(labels).difference(known)):
            news.append(f"New class{'es' * (len(new) > 1)}: {', '.join(new)}.")
        if len(labels) < last.n_labels:
            news.append(
                f"This run has fewer labels than the last of its name: {len(labels):,}, down from "
                f"{last.n_labels:,}. Files given as 'labels' count only while they are given."
            )
        last = replace(last, root=self._last_root(self.place))
        return Keeping(self.place, owner, last, rows, matched.rows(), n), news

    def _last_root(self, place: Place) -> str:
        owner = place.owner()
        return owner.root if owner and Path(owner.root).is_absolute() else self._root

    def _match(self, place: Place) -> tuple[Matched, list[Typed], int]:
        rows, edits = _read(place, self._last_root(place))
        return Matched(rows, self._pictures, place.home, self._root), rows, len(typed_in(edits))

    def _fit(self, place: Place) -> bool:
        return bool(self._at(place)[0])


def _read(place: Place, root: str) -> tuple[list[Typed], list[Edited]]:
    edits = find_edits(place.folder, root)
    return merged(read_home(place.home), typed_in(edits)), edits


def place_typed_into(table: Path, own: Place) -> Place | None:
    """The run whose file this is, if it is a result table or our own home."""
    table = table.resolve()
    if table.parent.parent == Path(own.results).resolve() and f"{table.stem}.csv" in TABLES:
        return own.named(table.parent.name)
    return own if table == own.home.resolve() else None
