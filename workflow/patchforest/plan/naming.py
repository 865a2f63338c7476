"""Choosing a run's folder under `results/`."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from patchforest.data.datasets import DATASETS
from patchforest.errors import InputError
from patchforest.plan.jobs import digest_of
from patchforest.plan.sources import RESULTS, Source
from patchforest.report.stamp import read_stamp

RESERVED = ("paper", "published", "sweep")


def results_folder(config: Mapping[str, Any], source: Source) -> Path:
    if "name" in config:
        name = config["name"]
        if name.casefold() in RESERVED:
            raise InputError(f"Bad value for config key 'name': {name!r} is reserved.")
        if re.search(r"^\.|[/\\\0]", name) or len(name.encode(errors="replace")) > 200:
            raise InputError(
                f"Bad value for config key 'name': {name!r} must be a folder's name, without a "
                "slash or a leading dot, and at most 200 bytes long."
            )
        return RESULTS / name
    name = re.sub(r"[^\w.-]+", "_", source.name).strip("._-")[:50] or "images"
    own = RESULTS / f"{name}-{digest_of(source.origin)[:6]}"
    reserved = not source.dataset and name.casefold() in (*RESERVED, *DATASETS)
    if reserved or own.exists() or _holds_others(RESULTS / name, source.origin):
        return own
    return RESULTS / name


def _holds_others(folder: Path, origin: str) -> bool:
    if stamp := read_stamp(folder):
        return stamp.origin != origin
    return folder.is_file() or any(folder.glob("[!.]*"))
