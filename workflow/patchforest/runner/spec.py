"""A job, frozen in a file, so that a cluster node runs what the submit host planned."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

FILE = "$file"  # {FILE: a path in the cache} stands for a file among a job's arguments


@dataclass(frozen=True)
class Spec:
    stage: str
    output: str  # in the cache
    arguments: dict[str, Any]  # as JSON
    code: dict[str, str]  # the digests of its files, and after "=" the versions of its libraries
    threads: int
    mem_mb: int
    seconds: float  # of one core, as estimated

    @staticmethod
    def read(path: Path, file: Callable[[str], Any] = Path) -> "Spec":
        """`file` says what to make of each file's path."""
        cache = path.parent.parent
        hook = lambda item: file(str(cache / item[FILE])) if FILE in item else item  # noqa: E731
        return Spec(**json.loads(path.read_bytes(), object_hook=hook))
