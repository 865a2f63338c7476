"""A run's name, and the labels that were typed under it."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path

from patchforest.data.manifest import Manifest, Picture
from patchforest.plan import naming
from patchforest.plan.naming import RESULTS, home_of
from patchforest.typed.edits import TABLES, Edited, find_edits, mark_taken, typed_in
from patchforest.typed.home import merged, read_home, write_home
from patchforest.typed.matching import Matched


class TypedLabels:
    """Nothing is written before `save`, so that a dry run moves no label."""

    def __init__(
        self,
        name: str | None,
        title: str,
        origin: str,
        root: str,
        pictures: Mapping[Picture, str],
        new: Mapping[Picture, str],
    ) -> None:
        """`pictures` and those under `predict` come with their digests."""
        self._root, self._pictures = root, {**new, **pictures}
        self._under = cache(self._read)
        digests = set(pictures.values())
        self._owner = naming.owner_of(origin, root, digests, name is not None)
        if name is None:
            self.name = naming.default_name(title, self._owner, digests, self._fit)
        else:
            self.name = naming.checked_name(name, digests, self._fit)
        self._last = naming.read_owner(self.name) or self._owner
        self._news: list[str] = []

    def laid_over(self, manifest: Manifest, name: str | None = None) -> Manifest:
        return self._under(name or self.name)[0].laid_over(manifest)

    def count(self, manifest: Manifest) -> None:
        """Compare the labels that the run will use with those of the last run of its name."""
        labels = [picture.known_label for picture in manifest.pictures if picture.known_label]
        self._owner = replace(self._owner, n_labels=len(labels), classes=sorted(set(labels)))
        known = self._last.classes or [p.label for p in manifest.pictures if p.label]
        if new := sorted(set(labels).difference(known)):
            self._news.append(f"New class{'es' * (len(new) > 1)}: {', '.join(new)}.")
        if len(labels) < self._last.n_labels:
            self._news.append(
                f"This run has fewer labels than the last of its name: {len(labels):,}, down from "
                f"{self._last.n_labels:,}. Files given as 'labels' count only while they are given."
            )

    def save(self) -> None:
        (matched, edits), home = self._under(self.name), home_of(self.name)
        write_home(home, matched.rows())
        last = {"n_labels": self._last.n_labels, "classes": self._last.classes}
        naming.write_owner(self.name, replace(self._owner, **last))  # type: ignore[arg-type]
        mark_taken(edits)
        if n := len(typed_in(edits)):
            self._news.insert(0, f"Moved {n:,} typed label{'s' * (n > 1)} to {home}.")

    def finish(self) -> list[str]:
        """Note that the run has ended, and give what is new in it."""
        naming.write_owner(self.name, self._owner)
        return self._news

    def _read(self, name: str) -> tuple[Matched, list[Edited]]:
        owner = naming.read_owner(name)
        root = owner.root if owner and Path(owner.root).is_absolute() else self._root
        edits = find_edits(RESULTS / name, root)
        rows = merged(read_home(home_of(name)), typed_in(edits))
        return Matched(rows, self._pictures, home_of(name), self._root), edits

    def _fit(self, name: str) -> bool:
        return bool(self._under(name)[0])


def typed_under(table: Path) -> str | None:
    """The run whose own file this is, if it is one that labels are typed into."""
    table = table.resolve()
    if table.parent.parent == RESULTS.resolve() and table.with_suffix(".csv").name in TABLES:
        return table.parent.name
    return None
