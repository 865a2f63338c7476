"""What a folder's layout says of its pictures: their class, and their side of a split."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache

from patchforest.core.errors import InputError
from patchforest.data.labels.classes import UNLABELED, Classes
from patchforest.data.manifest import Manifest, Picture
from patchforest.data.sides import side_of
from patchforest.data.tables import tidy

Folders = tuple[str, ...]  # from the top down to a picture

# Names that only say "here are pictures".
_WRAPPERS = {"images", "imgs", "img", "jpegimages", "pictures", "photos", "data", "dataset"}


def read_layout(files: Sequence[tuple[str, Folders]], top: str, level: int | None) -> Manifest:
    """The subfolders at `level` are groups, and so neither classes nor sides."""
    ungrouped = {f: f[: level - 1] + f[level:] if level else f for _, f in files}
    inner = _unwrapped(ungrouped, top)
    meaning = _by_side(inner) if _is_presplit(set(inner.values())) else _by_class(inner)
    if level:
        _check_groups(meaning, level)
    pictures = [Picture(path, *meaning[f]) for path, f in files if f in meaning]
    reason = "lies beside the train and test folders, in neither"
    return Manifest(pictures, [(path, reason) for path, f in files if f not in meaning])


def _unwrapped(places: Mapping[Folders, Folders], name: str) -> dict[Folders, Folders]:
    """Look through a sole subfolder such as `images`, or `leaves/leaves` from an archive."""
    tops = {inner[:1] for inner in places.values() if _class_of(inner)}
    if len(tops) != 1 or (top := tops.pop())[0].lower() not in {*_WRAPPERS, name.lower()}:
        return dict(places)
    return _unwrapped({f: i[1:] if i[:1] == top else i for f, i in places.items()}, name)


@cache
def _class_of(folders: Folders) -> str | None:
    name = tidy(folders[0]) if folders else ""
    return name if name and name.lower() not in UNLABELED else None


def _is_presplit(subfolders: set[Folders]) -> bool:
    """Tell a split from classes, of which one may well be called "train"."""
    tops = {folders[0] for folders in subfolders if _class_of(folders)}
    sides = {side_of(top) for top in tops}
    if "train" not in sides:
        return False
    holds_classes = any(len(f) > 1 and side_of(f[0]) == "train" for f in subfolders)
    if sides & {"val", "test"}:
        return holds_classes or None not in sides
    return holds_classes and len(tops) == 1


def _by_class(places: Mapping[Folders, Folders]) -> dict[Folders, tuple[str | None, str | None]]:
    return {folders: (_class_of(inner), None) for folders, inner in places.items()}


def _by_side(places: Mapping[Folders, Folders]) -> dict[Folders, tuple[str | None, str | None]]:
    meaning = _by_class({f: inner for f, inner in places.items() if not _class_of(inner)})
    tops: dict[str, dict[Folders, Folders]] = defaultdict(dict)
    for folders, inner in places.items():
        if _class_of(inner) and side_of(inner[0]):
            tops[inner[0]][folders] = inner[1:]
    labels = {
        top: {f: _class_of(inner) for f, inner in _unwrapped(within, top).items()}
        for top, within in tops.items()
    }
    taught = {x for top in tops if side_of(top) == "train" for x in labels[top].values() if x}
    classes = Classes(taught)
    for top, within in labels.items():
        names = sorted(set(filter(None, within.values())))
        if len(taught) > 1 and not any(name in classes for name in names):
            if len(names) > 1:
                raise InputError(
                    f"No subfolder of {top} ({', '.join(names[:4])}) is a class of the training "
                    "pictures. Name them after those classes, or put their pictures directly in it."
                )
            within = dict.fromkeys(within)  # one folder, so that a loader sees some class
        meaning |= {
            f: (x and classes.match(x, "/".join(f)), side_of(top)) for f, x in within.items()
        }
    return meaning


def _check_groups(meaning: Mapping[Folders, tuple[str | None, str | None]], level: int) -> None:
    groups = defaultdict(set)
    for folders, (label, _) in meaning.items():
        if label and len(folders) >= level:
            groups[label].add(folders[level - 1])
    if groups and all(len(own) == 1 for own in groups.values()):
        example = max(map("/".join, meaning), key=len)
        raise InputError(
            f"Bad value for config key 'group': if level {level} of subfolders such as {example} "
            "is the group, no class is left with two groups. The top level is 1."
        )
