"""Choosing a run's name, which its folder of results and its file of typed labels share.

A name belongs to one collection of pictures. A note beside each of the two says which, in a way
that outlasts moving the project or the pictures.
"""

import json
import os
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from pathlib import Path

from patchforest.core.errors import InputError
from patchforest.core.files import atomic, bytes_digest
from patchforest.data.builtin.datasets import DATASETS
from patchforest.data.stamp import read_stamp

RESERVED = ("paper", "published", "sweep")
_SAMPLE = 64  # digests that a collection is known by


@dataclass(frozen=True)
class Owner:
    origin: str  # a built-in dataset's name, or the absolute path of the user's folder or table
    relative: str = ""  # the same, from the working directory
    root: str = ""  # the folder that typed paths start from
    sample: list[str] = field(default_factory=list)
    named: bool = False  # the user chose the name
    n_labels: int = 0  # in the last run that ended
    classes: list[str] = field(default_factory=list)

    def share_in(self, digests: Collection[str]) -> float:
        return sum(digest in digests for digest in self.sample) / max(len(self.sample), 1)


def owner_of(origin: str, root: str, digests: Collection[str], named: bool) -> Owner:
    relative = origin if origin in DATASETS else os.path.relpath(origin)
    return Owner(origin, relative, root, sorted(digests)[:_SAMPLE], named)


@dataclass(frozen=True)
class Place:
    """Where runs keep their results and typed labels, and one name there."""

    results: str
    labels: str
    name: str = ""

    def named(self, name: str) -> "Place":
        return replace(self, name=name)

    @property
    def folder(self) -> Path:
        return Path(self.results, self.name)

    @property
    def home(self) -> Path:
        return Path(self.labels, f"{self.name}.csv")

    @property
    def _notes(self) -> list[Path]:
        beside_labels = [self.home.with_name(f".{self.name}.json")] * self.home.exists()
        return [*beside_labels, self.folder / ".pictures.json"]

    def owner(self) -> Owner | None:
        for file in filter(Path.is_file, self._notes):
            return Owner(**json.loads(file.read_bytes()))
        if not (stamp := read_stamp(self.folder)) or not stamp.origin:
            return None
        is_table = Path(stamp.origin).suffix == ".csv"
        return Owner(
            stamp.origin, root=str(Path(stamp.origin).parent) if is_table else stamp.origin
        )

    def give_to(self, owner: Owner) -> None:
        for file in self._notes:
            with atomic(file) as temporary:
                temporary.write_text(json.dumps(vars(owner)))

    def all(self) -> list["Place"]:
        names = {path.name for path in Path(self.results).glob("[!.]*")}
        names |= {path.stem for path in Path(self.labels).glob("*.csv")}
        return [self.named(name) for name in sorted(names)]


Fit = Callable[[Place], bool]  # whether the labels typed there, if any, are of these pictures


def checked_name(place: Place, digests: Collection[str], labels_fit: Fit) -> str:
    name = place.name
    if name.casefold() in RESERVED:
        raise InputError(f"Bad value for config key 'name': {name!r} is reserved.")
    if re.search(r"^\.|[/\\\0{}]", name) or len(name.encode(errors="replace")) > 200:
        raise InputError(
            f"Bad value for config key 'name': {name!r} must be a folder's name, without a "
            "slash, a brace or a leading dot, and at most 200 bytes long."
        )
    owner = place.owner()
    if not (owner and owner.share_in(digests)) and not labels_fit(place):
        raise InputError(
            f"The labels typed for the name {name!r}, in {place.home} or {place.folder}, are "
            f"of other pictures{f' ({owner.origin})' if owner else ''}. Choose another 'name'."
        )
    return name


def default_name(
    top: Place, title: str, ours: Owner, digests: Collection[str], labels_fit: Fit
) -> str:
    """The name that these pictures had before, or else one that no others have."""
    base = re.sub(r"[^\w.-]+", "_", title).strip("._-")[:50] or "images"
    ranked = []
    for place in top.all():
        name = place.name
        owner, is_ours = (
            place.owner(),
            re.fullmatch(rf"{re.escape(base)}(-[0-9a-f]{{6}})?", name),
        )
        if not owner or (not is_ours and (owner.named or not owner.sample)):
            continue
        here = ours.origin == owner.origin or ours.relative == owner.relative
        gone = not any(Path(path).exists() for path in (owner.origin, owner.relative) if path)
        share = owner.share_in(digests)
        moved = gone and (is_ours or place.home.exists()) and owner.origin not in DATASETS
        if here and share:
            ranked.append((0, name))
        elif moved and share >= 0.5:
            ranked.append((1, name))
        elif is_ours and (here or (moved and not owner.sample)) and labels_fit(place):
            ranked.append((2, name))
    if ranked:
        return min(ranked)[1]
    reserved = ours.origin not in DATASETS and base.casefold() in (*RESERVED, *DATASETS)
    place = top.named(base)
    taken = place.owner() or place.folder.is_file() or any(place.folder.glob("[!.]*"))
    if not reserved and not taken and labels_fit(place):
        return base
    return f"{base}-{bytes_digest(json.dumps([ours.origin, ours.sample[:1]]).encode())[:6]}"
