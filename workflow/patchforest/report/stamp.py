"""The note in a results folder of what was published there."""

import json
from dataclasses import dataclass
from pathlib import Path

from patchforest.files import atomic

STAMP = ".published.json"
DIGESTS = ".digests.json"  # in a report's folder: each picture's, by its name
SUMMARY = "summary.txt"  # in a report's folder: the run's last lines


@dataclass(frozen=True)
class Stamp:
    origin: str  # the images
    report: str  # the report's folder in the cache; empty while it is being copied
    files: dict[str, int]  # sizes, by path within the folder


def read_stamp(folder: Path) -> Stamp | None:
    try:
        return Stamp(**json.loads((folder / STAMP).read_bytes()))
    except (OSError, ValueError):
        return None


def write_stamp(folder: Path, stamp: Stamp) -> None:
    with atomic(folder / STAMP) as temporary:
        temporary.write_text(json.dumps(vars(stamp)))
