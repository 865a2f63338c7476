"""Fetch a network's weights into the cache, where compute nodes can read them."""

import shutil
from pathlib import Path

from patchforest.core.files import atomic
from patchforest.features.network.weights import PATTERNS, Origin, weights_folder


def run(out: Path, weights: Origin) -> None:
    folder = weights_folder(weights.name)
    with atomic(out) as temporary:
        temporary.mkdir()
        for pattern in PATTERNS:
            for file in folder.glob(pattern):
                shutil.copyfile(file, temporary / file.name)
