"""Reading a stage's inputs."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

from patchforest import records
from patchforest.data.split import Split
from patchforest.features.store import Store, StoredImages

T = TypeVar("T")


def maybe(path: Path | None, kind: type[T]) -> T | None:
    return records.load(path, kind) if path else None


def training(split: Path, shards: Sequence[Path]) -> tuple[Split, StoredImages]:
    loaded = records.load(split, Split)
    return loaded, Store(shards).images(loaded.train_digests)
