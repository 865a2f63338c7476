"""Jobs, each keyed by a digest of what it depends on: its code, its settings and its inputs' keys.

An output that exists is therefore up to date, and runs share every job that they have in common.
"""

import json
from pathlib import Path
from typing import Any

from patchforest import records
from patchforest.files import atomic, bytes_digest, remove
from patchforest.plan.code import code_digest
from patchforest.plan.costs import Size, cost
from patchforest.plan.spec import FILE, File, Spec, map_files, spec_path

KEY_LENGTH = 20
_FOLDERS = ("weights", "heatmaps", "report", "paper", "sweep")
_SUFFIXES = dict.fromkeys(_FOLDERS, "") | {"download": ".done", "publish": ".done"}


def digest_of(value: Any) -> str:
    return bytes_digest(json.dumps(value, sort_keys=True).encode())[:KEY_LENGTH]


class Jobs:
    def __init__(self, cache: Path) -> None:
        self.cache = cache
        self.specs: dict[str, Spec] = {}

    def add(
        self,
        stage: str,
        size: Size,
        arguments: dict[str, Any],
        *,
        rule: str | None = None,
        unkeyed: dict[str, Any] | None = None,
        salt: Any = None,
        prefix: str = "",
    ) -> File:
        """Plan a call of a stage, and give its output.

        `unkeyed` arguments only say where things lie, and cannot change the result: which shards
        hold the images, say. `salt` is whatever else the result depends on.
        """
        key = prefix + digest_of([stage, code_digest(f"stages.{stage}"), arguments, salt])
        output = f"{rule or stage}/{key}{_SUFFIXES.get(stage, '.h5')}"
        if key not in self.specs:
            given = arguments | (unkeyed or {})
            inputs: list[str] = []
            map_files(given, inputs.append)
            self.specs[key] = Spec(stage, output, given, sorted(set(inputs)), *cost(stage, size))
            self._freeze(key)
            if output.endswith(".h5"):
                discard_if_damaged(self.cache / output)
        return {FILE: output}

    def path(self, file: File) -> Path:
        return self.cache / file[FILE]

    def _freeze(self, key: str) -> None:
        path, text = spec_path(self.cache, key), json.dumps(vars(self.specs[key])).encode()
        if not path.exists() or path.read_bytes() != text:
            with atomic(path) as temporary:
                temporary.write_bytes(text)


def discard_if_damaged(path: Path) -> None:
    """HDF5 notes a file's length in its header, and so refuses to open one that was cut short."""
    try:
        records.open_hdf5(path).close()
    except OSError as error:
        if error.errno is None:  # the content is at fault, not the file system
            remove(path)
