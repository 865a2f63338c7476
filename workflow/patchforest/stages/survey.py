"""Set aside unusable and contradictory pictures, and group near-copies."""

from pathlib import Path
from typing import Any

from patchforest import records
from patchforest.data.manifest import Picture
from patchforest.data.survey import survey
from patchforest.features.store import Store
from patchforest.outcomes import Survey


def run(
    out: Path, rows: list[Any], digests: list[str], skipped: list[Any], shards: list[Path]
) -> None:
    store = Store(shards)
    pictures = [Picture.from_row(row) for row in rows]
    entries, unusable = survey(pictures, digests, store.reasons, store.thumbnail)
    records.save(out, Survey.of(entries, [*skipped, *unusable]))
