"""Choosing a run's name, which its folder under `results/` and its file under `labels/` share.

A name belongs to one collection of pictures. A note beside each of the two says which, in a way
that outlasts moving the project or the pictures.
"""

import json
import os
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from patchforest.data.datasets import DATASETS
from patchforest.errors import InputError
from patchforest.files import atomic, bytes_digest
from patchforest.report.stamp import read_stamp

RESULTS, LABELS = Path("results"), Path("labels")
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


def home_of(name: str) -> Path:
    return LABELS / f"{name}.csv"


def _notes(name: str) -> tuple[Path, Path]:
    return LABELS / f".{name}.json", RESULTS / name / ".pictures.json"


def read_owner(name: str) -> Owner | None:
    for file in _notes(name)[not home_of(name).exists() :]:
        if file.is_file():
            return Owner(**json.loads(file.read_bytes()))
    if not (stamp := read_stamp(RESULTS / name)):
        return None
    is_table = Path(stamp.origin).suffix == ".csv"
    return Owner(stamp.origin, root=str(Path(stamp.origin).parent) if is_table else stamp.origin)


def write_owner(name: str, owner: Owner) -> None:
    for file in _notes(name)[not home_of(name).exists() :]:
        with atomic(file) as temporary:
            temporary.write_text(json.dumps(vars(owner)))


def checked_name(name: str, digests: Collection[str], labels_fit: Callable[[str], bool]) -> str:
    """`labels_fit` says whether the labels typed under a name, if any, are of these pictures."""
    if name.casefold() in RESERVED:
        raise InputError(f"Bad value for config key 'name': {name!r} is reserved.")
    if re.search(r"^\.|[/\\\0]", name) or len(name.encode(errors="replace")) > 200:
        raise InputError(
            f"Bad value for config key 'name': {name!r} must be a folder's name, without a "
            "slash or a leading dot, and at most 200 bytes long."
        )
    owner = read_owner(name)
    if not (owner and owner.share_in(digests)) and not labels_fit(name):
        raise InputError(
            f"The labels typed for the name {name!r}, in {home_of(name)} or {RESULTS / name}, are "
            f"of other pictures{f' ({owner.origin})' if owner else ''}. Choose another 'name'."
        )
    return name


def default_name(
    title: str, ours: Owner, digests: Collection[str], labels_fit: Callable[[str], bool]
) -> str:
    """The name that these pictures had before, or else one that no others have."""
    base = re.sub(r"[^\w.-]+", "_", title).strip("._-")[:50] or "images"
    ranked = []
    for name in _names():
        owner, is_ours = (
            read_owner(name),
            re.fullmatch(rf"{re.escape(base)}(-[0-9a-f]{{6}})?", name),
        )
        if not owner or (not is_ours and (owner.named or not owner.sample)):
            continue
        here = ours.origin == owner.origin or ours.relative == owner.relative
        gone = not any(Path(path).exists() for path in (owner.origin, owner.relative) if path)
        share = owner.share_in(digests)
        moved = gone and (is_ours or home_of(name).exists()) and owner.origin not in DATASETS
        if here and share:
            ranked.append((0, name))
        elif moved and share >= 0.5:
            ranked.append((1, name))
        elif is_ours and (here or (moved and not owner.sample)) and labels_fit(name):
            ranked.append((2, name))
    if ranked:
        return min(ranked)[1]
    reserved = ours.origin not in DATASETS and base.casefold() in (*RESERVED, *DATASETS)
    folder = RESULTS / base
    taken = read_owner(base) or folder.is_file() or any(folder.glob("[!.]*"))
    if not reserved and not taken and labels_fit(base):
        return base
    return f"{base}-{bytes_digest(json.dumps([ours.origin, ours.sample[:1]]).encode())[:6]}"


def _names() -> Iterator[str]:
    names = {path.name for path in RESULTS.glob("[!.]*")} | {p.stem for p in LABELS.glob("*.csv")}
    return iter(sorted(names))
