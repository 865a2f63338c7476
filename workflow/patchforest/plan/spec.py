"""A job, frozen in a file, so that a cluster node runs what the submit host planned."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

FILE = "$file"
File = dict[str, str]  # {FILE: another job's output, relative to the cache}


@dataclass(frozen=True)
class Spec:
    stage: str
    output: str  # relative to the cache
    given: dict[str, Any]  # the stage's arguments: JSON, with a `File` wherever a path is due
    inputs: list[str]  # those files
    threads: int
    mem_mb: int
    minutes: int

    def arguments(self, cache: Path) -> dict[str, Any]:
        return map_files(self.given, cache.joinpath) if self.inputs else self.given


def map_files(tree: Any, function: Callable[[str], Any]) -> Any:
    if isinstance(tree, dict):
        if FILE in tree:
            return function(tree[FILE])
        return {name: map_files(value, function) for name, value in tree.items()}
    if isinstance(tree, list) and any(isinstance(item, dict) for item in tree):
        return [map_files(item, function) for item in tree]
    return tree


def spec_path(cache: Path, key: str) -> Path:
    return cache / "jobs" / f"{key}.json"


def read_spec(cache: Path, key: str) -> Spec:
    return Spec(**json.loads(spec_path(cache, key).read_bytes()))
