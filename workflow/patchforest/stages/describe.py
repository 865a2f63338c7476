"""Describe some images into a shard."""

from pathlib import Path
from typing import Any

from patchforest.data.manifest import Picture
from patchforest.errors import InputError
from patchforest.features.extract import Extractor
from patchforest.features.shard import write_shard
from patchforest.files import atomic, file_digest


def run(
    out: Path, digests: list[str], settings: dict[str, Any], weights: Path | None, rows: list[Any]
) -> None:
    pictures = [Picture.from_row(row) for row in rows]
    extractor = Extractor(settings | {"weights_folder": weights})
    with atomic(out) as temporary:
        write_shard(temporary, extractor, pictures, digests)
        for picture, digest in zip(pictures, digests, strict=True):
            if file_digest(picture.path) + picture.part != digest:
                raise InputError(f"{picture.path} changed during the run. Run again.")
