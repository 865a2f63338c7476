"""Knowing each picture by its content, without reading every file at every start."""

import json
import os
import time
from collections.abc import Iterable
from pathlib import Path

from patchforest.core import parallel
from patchforest.core.files import atomic, file_digest
from patchforest.data.manifest import Catalog, Manifest

_SETTLED_NS = 2 * 10**9  # a file this fresh could change again within one tick of its clock


class Digests:
    def __init__(self, cache: Path) -> None:
        self._cache = cache
        self._found: dict[str, str | OSError] = {}

    def of(self, paths: Iterable[str]) -> dict[str, str | OSError]:
        """Holds at least these files' digests."""
        if unseen := set(paths) - self._found.keys():
            self._found |= _digests(unseen, self._cache)
        return self._found

    def catalog(self, manifest: Manifest) -> Catalog:
        found = self.of(picture.path for picture in manifest.pictures)
        rows, digests, skipped = [], [], list(manifest.skipped)
        for picture in manifest.pictures:
            if isinstance(digest := found[picture.path], OSError):
                skipped.append((picture.name, f"cannot be opened: {str(digest.strerror).lower()}"))
            else:
                rows.append(picture.row)
                digests.append(digest + picture.part)
        return Catalog(rows, digests, skipped)


def _digests(paths: set[str], cache: Path) -> dict[str, str | OSError]:
    """Digests are remembered by size, mtime and ctime. No user can set the last."""
    memory = cache / "digests.json"
    try:
        known = json.loads(memory.read_bytes())
    except (FileNotFoundError, ValueError):
        known = {}
    found: dict[str, str | OSError] = {}
    unknown = {}
    for path in paths:
        try:
            status = os.stat(path)  # noqa: PTH116
        except OSError as error:
            found[path] = error
            continue
        stamp = [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
        if known.get(path, [])[:3] == stamp:
            found[path] = known[path][3]
        else:
            unknown[path] = stamp
    if unknown:
        settled, names = time.time_ns() - _SETTLED_NS, list(unknown)
        with parallel.threads(None):
            batches = parallel.slices(len(names), 64)
            for part in parallel.each(lambda batch: _read(names[batch]), batches, "hashing"):
                found |= part
        for path, stamp in unknown.items():
            if isinstance(found[path], str) and stamp[2] < settled:
                known[path] = [*stamp, found[path]]
        with atomic(memory) as temporary:
            temporary.write_text(json.dumps(known))
    return found


def _read(paths: list[str]) -> dict[str, str | OSError]:
    found: dict[str, str | OSError] = {}
    for path in paths:
        try:
            found[path] = file_digest(path)
        except OSError as error:
            found[path] = error
    return found
