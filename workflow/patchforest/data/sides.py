"""A user's own split into training and test pictures."""

import re
from dataclasses import replace
from functools import cache

from patchforest.data.manifest import Manifest, Picture

SIDES = {"train": "train(ing)?", "val": "val|valid|validation|dev", "test": "test(ing)?"}


@cache
def side_of(name: str) -> str | None:
    """Read "train", "val" or "test" from names such as `Training`, `test_set` or `seg_train`."""
    for side, words in SIDES.items():
        pattern = rf"(.+[ _-])?({words})([ _-]?(set|data|images))?"
        if re.fullmatch(pattern, name.strip().lower()):
            return side
    return None


def side_with_labels(manifest: Manifest) -> str | None:
    """Nothing is tuned on "val", so it trains unless it must test."""
    labeled = {picture.split for picture in manifest.pictures if picture.known_label}
    return next((side for side in ("test", "val") if side in labeled), None)


def settle(manifest: Manifest, tested: str | None) -> tuple[Manifest, list[Picture]]:
    """Leave only "train" and "test", and take out the test pictures that have no label.

    Those are only to be classified. A split that could give no score is dropped.
    """
    pictures, notes = manifest.pictures, list(manifest.notes)
    taught = {p.known_label for p in pictures if p.split != tested} - {None}
    if tested and len(taught) < 2 <= len({p.known_label for p in pictures} - {None}):
        notes.append(
            "Your own split was set aside, because its training side has fewer than two classes."
        )
        tested = None
    kept, new = [], []
    for picture in pictures:
        if picture.split and picture.split in (tested, "test") and not picture.known_label:
            new.append(Picture(picture.path))
        else:
            side = tested and picture.split and ("test" if picture.split == tested else "train")
            kept.append(picture if side == picture.split else replace(picture, split=side))
    if not tested and (n := sum(bool(p.given) for p in pictures if p.split == "test")):
        notes.append(f"Your test side has no labels of its own, so the {n} that you typed train.")
    return Manifest(kept, manifest.skipped, notes), new
