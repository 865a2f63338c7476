"""Telling segmentation masks from the pictures that they lie among, and matching them to those."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePath

from patchforest.core.errors import InputError
from patchforest.data.manifest import Manifest
from patchforest.data.walk import walk

_WORDS = r"masks?|seg|segs|segmentations?|gt|ground[-_ ]?truth|labels?|annotations?"
_AFFIX = re.compile(rf"[-_. ]({_WORDS})([-_ ]?\d+)?$|^({_WORDS})[-_. ]")
_FOLDER = re.compile(rf"(.+[-_ ])?({_WORDS})|segmentation(class|object)")
_FLAT = 0.9  # of a mask's pixels equal their neighbour; of a photograph's, far fewer


def find_masks(paths: Sequence[str]) -> dict[str, str]:
    """Each mask's picture. A mask is named after its picture, and so is not just any flat one."""
    by_stem = defaultdict(list)
    for path in paths:
        folder, _, name = path.rpartition("/")
        by_stem[name.rpartition(".")[0].lower()].append((folder, path))
    in_mask_folder = {
        folder: any(_FOLDER.fullmatch(part.lower()) for part in PurePath(folder).parts[-2:])
        for folder in {folder for same in by_stem.values() for folder, _ in same}
    }
    masks = {}
    suspects: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)  # by folder and suffix
    for stem, same in by_stem.items():
        base = _AFFIX.sub("", stem, count=1)
        for folder, path in same:
            for other_folder, other in by_stem.get(base, ()):
                if other_folder == folder and base != stem:
                    masks[path] = other
                elif other != path and (
                    other_folder == folder or in_mask_folder[folder] > in_mask_folder[other_folder]
                ):
                    suspects[folder, path.rpartition(".")[2]][path] = other
    # 1.png beside 1.jpg may be a copy, and a folder `mask` may be a class. A look settles it.
    for pairs in suspects.values():
        some = sorted(pairs)[:3]
        if all(map(_is_flat, some)) and not all(_is_flat(pairs[path]) for path in some):
            masks |= pairs
    return masks


def with_masks(manifest: Manifest, root: str, folder: str) -> Manifest:
    """Give each picture the mask whose path under `folder` ends as its own does under `root`.

    The mask's path may lack leading folders, and its stem may have a word such as `_mask`.
    """
    own = {picture.path for picture in manifest.pictures}
    masks: dict[tuple[str, ...], str] = {}
    files = [file for file in walk(Path(folder)).files if file[0] not in own]
    for exact in (False, True):
        for path, folders in files:
            stem = PurePath(path).stem.lower()
            masks[*folders, stem if exact else _AFFIX.sub("", stem, count=1)] = path

    def endings(path: str) -> list[tuple[str, ...]]:
        *folders, _ = PurePath(os.path.relpath(path, root)).parts
        return [(*folders[i:], PurePath(path).stem.lower()) for i in range(len(folders) + 1)]

    claims = Counter(ending for path in own for ending in endings(path)[1:])

    def mask_of(path: str) -> str | None:
        whole, *shorter = endings(path)
        usable = [whole, *(ending for ending in shorter if claims[ending] == 1)]
        return next((masks[ending] for ending in usable if ending in masks), None)

    pictures = [replace(picture, mask=mask_of(picture.path)) for picture in manifest.pictures]
    if not (n := sum(bool(picture.mask) for picture in pictures)):
        raise InputError(
            f"'masks': no file in {folder} matches a picture. The mask of {root}/a/1.jpg would be "
            f"{folder}/a/1.png."
        )
    note = f"{n:,} of {len(pictures):,} pictures have a mask. Masks only score the heat maps."
    return replace(manifest, pictures=pictures, notes=[*manifest.notes, note])


def _is_flat(path: str) -> bool:
    from patchforest.data.pictures.images import read_image

    with suppress(InputError):
        pixels = read_image(path, max_edge=2048)
        return pixels.shape[1] > 1 and bool((pixels[:, 1:] == pixels[:, :-1]).mean() > _FLAT)
    return False
