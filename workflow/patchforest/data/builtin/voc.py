"""C-Pascal: the objects of PASCAL VOC 2008's `train` split, each as a box in its photograph.

The original list of crops could not be found. Dropping tiny boxes and sampling `person` down gives
the same total, 4,450.
"""

import hashlib
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from patchforest.core.errors import InputError
from patchforest.data.manifest import Box, Manifest, Picture
from patchforest.data.pictures.images import original_size
from patchforest.data.walk import absolute

MIN_SIDE = 11  # pixels: 10 as xmax - xmin, which leaves out one end and gives the paper's total
MAX_PERSONS = 700


def cpascal_manifest(folder: Path) -> Manifest:
    """List the crops of a `VOCdevkit/VOC2008` folder. A crop's group is its photograph."""
    folder = Path(absolute(folder))
    crops: list[Picture] = []
    skipped = []
    for stem in (folder / "ImageSets/Main/train.txt").read_text(encoding="utf-8").split():
        photograph = str(folder / "JPEGImages" / f"{stem}.jpg")
        try:
            objects = list(_objects(folder / "Annotations" / f"{stem}.xml", photograph))
        except InputError as error:
            skipped.append((photograph, str(error)))
            continue
        crops += [
            Picture(photograph, label, group=stem, box=box)
            for label, box in objects
            if min(box[2] - box[0], box[3] - box[1]) >= MIN_SIDE
        ]
    persons = sorted((crop for crop in crops if crop.label == "person"), key=_lot)
    kept = [crop for crop in crops if crop.label != "person"] + persons[:MAX_PERSONS]
    return Manifest(sorted(kept, key=lambda crop: (crop.path, crop.box)), sorted(skipped))


def _objects(annotation: Path, photograph: str) -> Iterator[tuple[str, Box]]:
    width, height = original_size(photograph)  # the annotation's own `size` is sometimes wrong
    try:
        # Direct children only: a person's `part` elements have names and boxes of their own.
        for element in ElementTree.parse(annotation).iterfind("object"):
            left, top, right, bottom = (
                round(float(element.findtext(f"bndbox/{edge}", "")))
                for edge in ("xmin", "ymin", "xmax", "ymax")
            )
            # VOC counts from 1 and includes both ends.
            box = max(left - 1, 0), max(top - 1, 0), min(right, width), min(bottom, height)
            yield element.findtext("name", "").strip(), box
    except (OSError, ValueError, ElementTree.ParseError) as error:
        raise InputError(f"its annotation {annotation.name} is missing or damaged") from error


def _lot(crop: Picture) -> bytes:
    """A random rank that is the same on every machine, wherever the dataset lies."""
    return hashlib.sha256(f"{crop.group} {crop.box}".encode()).digest()
