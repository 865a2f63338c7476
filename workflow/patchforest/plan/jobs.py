"""Jobs, each keyed by a digest of its code and of all that its rule names.

An output that exists is therefore up to date, and runs share every job that they have in common.
"""

import json
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from patchforest.core import records
from patchforest.core.files import atomic, bytes_digest
from patchforest.plan.code import code_of
from patchforest.plan.costs import cost
from patchforest.runner.spec import FILE, Spec

KEY_LENGTH = 20


@dataclass(frozen=True)
class File:
    path: str  # in the cache
    identity: str  # what stands for it in a key


@dataclass(frozen=True)
class Rule:
    suffix: str
    modules: tuple[str, ...]  # its stage, and any that the stage imports only by name
    needs: dict[str, Any] = field(default_factory=dict)  # its inputs and params


def digest_of(value: Any) -> str:
    text = json.dumps(
        value, sort_keys=True, default=lambda x: getattr(x, "identity", 0) or _fields(x)
    )
    return bytes_digest(text.encode())[:KEY_LENGTH]


def _fields(record: Any) -> dict[str, Any]:
    return {f.name: getattr(record, f.name) for f in fields(record)}


class Jobs:
    def __init__(self, cache: Path) -> None:
        self.cache = cache
        self.rules: dict[str, Rule] = {}
        self.planned: dict[str, tuple[Spec, list[str]]] = {}  # by output: the job, and its inputs
        self._outputs: dict[tuple[str, Any], File] = {}

    def keyed(self, rule: str, suffix: str = ".h5", *modules: str) -> str:
        """A rule's output. Its stage has the rule's name, unless `modules` start with another."""
        self.rules[rule] = Rule(suffix, modules or (f"stages.{re.sub(r'_[0-9]+$', '', rule)}",))
        return str(self.cache / rule / f"{{key}}{suffix}")

    def value(self, need: Any, row: Any) -> Any:
        if isinstance(need, dict):
            return {name: self.value(part, row) for name, part in need.items()}
        return need.find(self, row) if hasattr(need, "find") and callable(need) else need

    def output(self, name: str, row: Any, prefix: str = "") -> File:
        """Plan a rule's job for one row of the table of runs, and all that it needs."""
        if (name, row) not in self._outputs:
            rule = self.rules[name]
            arguments = self.value(rule.needs, row)
            key = prefix + digest_of([rule.modules, code_of(*rule.modules), arguments])
            self._outputs[name, row] = File(output := f"{name}/{key}{rule.suffix}", key)
            if output not in self.planned:
                self.freeze(output, rule.modules, arguments, row)
                records.discard_if_damaged(self.cache / output)
        return self._outputs[name, row]

    def freeze(self, output: str, modules: tuple[str, ...], arguments: Any, row: Any) -> Path:
        inputs, stage = [], modules[0].rpartition(".")[2]

        def plain(item: Any) -> Any:
            inputs.extend([item.path] if isinstance(item, File) else [])
            return {FILE: item.path} if isinstance(item, File) else _fields(item)

        spec = Spec(stage, output, arguments, code_of(*modules), *cost(stage, row))
        path, text = self.job_file(Path(output).stem), json.dumps(vars(spec), default=plain)
        if not path.exists() or path.read_text() != text:
            with atomic(path) as temporary:
                temporary.write_text(text)
        self.planned[output] = spec, inputs
        return path

    def job_file(self, key: str) -> Path:
        return self.cache / "jobs" / f"{key}.json"

    def listed(self, record: Any, identity: Any) -> File:
        """Freeze a list, as a file so old that its date reruns nothing."""
        path = self.cache / (name := f"lists/{digest_of(record)}.h5")
        records.discard_if_damaged(path)
        if not path.exists():
            records.save(path, record)
        if path.stat().st_mtime > 1:
            os.utime(path, (1, 1))
        return File(name, digest_of(identity))

    def behind(self, output: str, goes_on: Callable[[str], bool] = bool) -> set[str]:
        """A file, and all that it is made from."""
        found, waiting = set(), [output]
        while waiting:
            if (name := waiting.pop()) not in found and goes_on(name):
                found.add(name)
                waiting += self.planned[name][1] if name in self.planned else []
        return found
