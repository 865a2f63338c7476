"""Which shards hold a set of pictures. Shards are append-only: unseen pictures go into new ones."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from patchforest import records
from patchforest.config import describing
from patchforest.data.images import original_size, working_size
from patchforest.data.manifest import Picture
from patchforest.errors import InputError
from patchforest.features.weights import require_extra, weights_digest
from patchforest.parallel import slices
from patchforest.plan.code import code_digest
from patchforest.plan.costs import Size, descriptor_bytes
from patchforest.plan.digests import Catalog
from patchforest.plan.jobs import Jobs, digest_of, discard_if_damaged
from patchforest.plan.spec import FILE, File

SHARD_SIZE = 1000  # images
_PREFIX = 12  # digits of a shard's key that say which kind of descriptor it holds
_MEASURED = 30  # headers read to estimate the disk that new shards need


@dataclass(frozen=True)
class Described:
    shards: list[File]
    kind: str  # a digest of the descriptor's settings and code


class Shards:
    def __init__(self, jobs: Jobs) -> None:
        self._jobs = jobs
        self._homes: dict[str, dict[str, str]] = {}  # by kind and digest, the shard
        self.bytes_to_write = 0

    def describe(self, catalog: Catalog, settings: Mapping[str, Any]) -> Described:
        wanted = describing(settings)
        weights, salt = self._weights(wanted)
        kind = digest_of([wanted, salt, code_digest("stages.describe")])
        rule = settings["descriptor"]
        if kind not in self._homes:
            self._homes[kind] = self._existing(rule, kind)
        home = self._homes[kind]
        pictures = dict(zip(catalog.digests, catalog.pictures, strict=True))
        # Crops of one file have neighbouring digests, and the order does not depend on names.
        unseen = sorted(pictures.keys() - home.keys())
        for part in slices(len(unseen), SHARD_SIZE):
            digests = unseen[part]
            shard = self._jobs.add(
                "describe",
                Size(len(digests), 0, settings),
                {"digests": digests, "settings": wanted, "weights": weights},
                rule=rule,
                unkeyed={"rows": [pictures[digest].row for digest in digests]},
                salt=salt,
                prefix=kind[:_PREFIX],
            )
            home |= dict.fromkeys(digests, shard[FILE])
        self.bytes_to_write += _estimate([pictures[digest] for digest in unseen], settings)
        return Described([{FILE: name} for name in sorted({home[d] for d in pictures})], kind)

    def _weights(self, wanted: dict[str, Any]) -> tuple[File | None, str | None]:
        if wanted["descriptor"] != "dinov2":
            return None, None
        require_extra()
        salt = None
        if (folder := Path(wanted["weights"]).expanduser()).is_dir():
            wanted["weights"], salt = str(folder.absolute()), weights_digest(folder)
        return self._jobs.add("weights", Size(), {"name": wanted["weights"]}, salt=salt), salt

    def _existing(self, rule: str, kind: str) -> dict[str, str]:
        home: dict[str, str] = {}
        for path in sorted(self._jobs.cache.glob(f"{rule}/{kind[:_PREFIX]}*.h5")):
            discard_if_damaged(path)
            with suppress(FileNotFoundError), records.open_hdf5(path) as file:
                name = str(path.relative_to(self._jobs.cache))
                home |= dict.fromkeys(json.loads(file["digests"][()]), name)
        return home


def _estimate(pictures: list[Picture], settings: Mapping[str, Any]) -> int:
    sizes = []
    for picture in pictures[:_MEASURED]:
        with suppress(InputError):
            size = original_size(picture.path, picture.box)
            working = working_size(size, settings["max_edge"], settings["min_edge"] ** 2)
            sizes.append(descriptor_bytes(settings, *working))
    return len(pictures) * sum(sizes) // max(len(sizes), 1)
