"""Fetch a network's weights into the cache, where compute nodes can read them."""

import shutil
from pathlib import Path

from patchforest.features.weights import PATTERNS, weights_folder
from patchforest.files import atomic


def run(out: Path, name: str) -> None:
    folder = weights_folder(name)
    with atomic(out) as temporary:
        temporary.mkdir()
        for pattern in PATTERNS:
            for file in folder.glob(pattern):
                shutil.copyfile(file, temporary / file.name)
