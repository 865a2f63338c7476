"""What the rules ask of the planner."""

import atexit
import os
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

from patchforest.core.errors import InputError
from patchforest.core.paths import PACKAGE
from patchforest.data.builtin.datasets import is_present
from patchforest.data.labels.keeping import Keeping, place_typed_into
from patchforest.data.stamp import closing_lines, is_published
from patchforest.plan import tenancy
from patchforest.plan.jobs import File, Jobs, digest_of
from patchforest.plan.needs import Need
from patchforest.plan.targets import TOP, Table
from patchforest.runner import warm
from patchforest.runner.spec import Spec
from patchforest.settings.check import as_typed, check
from patchforest.settings.resolve import most_iterations, resolve

PLANNED: list["Publication"] = []  # in this process, for whoever shows its progress


@dataclass(frozen=True)
class Publication:
    jobs: Jobs
    report: File
    folder: Path
    request: Path  # the job that copies the report there; newer than the results if they are stale
    labels: Keeping | None


@contextmanager
def plain_errors() -> Iterator[None]:
    """Stop with the message alone. Snakemake would wrap any other exception in a traceback."""
    try:
        yield
    except InputError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(f"Error: {error.filename or 'a file'} cannot be used: {error.strerror}.")


class Plan:
    def __init__(self, config: Mapping[str, Any], checkpoints: Any, imported: bool) -> None:
        """If the workflow is `imported` into another, rules of that one may make the pictures."""
        with plain_errors():
            self._config = check(config if imported else as_typed(config, sys.argv))
            self.has_model = resolve(self._config.method[0], self._config).is_loop
            self.cache = Path(self._config.cache_dir).expanduser()
            if set("{}") & set(str(self.cache)):
                raise InputError(
                    "Bad value for config key 'cache_dir': Snakemake allows no braces."
                )
        self.iterations = range(most_iterations(self._config) + 1)
        self.command = [sys.executable, "-P", str(PACKAGE / "runner/main.py")]
        warm.offer(tuple(self.command))
        self._checkpoints, self._imported, self._jobs = checkpoints, imported, Jobs(self.cache)
        self.keyed, self._planned, self._await = (
            self._jobs.keyed,
            cache(self._plan),
            cache(self._ask),
        )
        self.job = cache(lambda key: Spec.read(self._jobs.job_file(key)))

    def learn(self, rules: Any) -> None:
        """Take each keyed rule's inputs and params from the rule itself."""
        for name, rule in self._jobs.rules.items():
            declared = getattr(rules, name)
            for argument, function in declared.input.items():
                function(found := list[Need]())
                rule.needs[argument] = found[0]
                found[0].frozen = partial(self._frozen, argument, _paths)
            rule.needs.update(declared.params.items())
            for argument, need in declared.params.items():
                if isinstance(need, Need):
                    need.frozen = partial(self._frozen, argument, str)

    def _frozen(self, argument: str, form: Callable[[Any], Any], key: str) -> Any:
        return form(self.job(key).arguments[argument])

    def publication(self, target: str, rule: str) -> Callable[[Any], dict[str, str]]:
        """An input function that plans a target, whose report is made by `rule`."""

        def inputs(wildcards: Any) -> dict[str, str]:
            planned = self._when_ready(target, rule)
            if wildcards.get("name", planned.folder.name) != planned.folder.name:
                return {
                    "request": f"(the pictures of this config have the name {planned.folder.name})"
                }
            return {
                "report": str(self.cache / planned.report.path),
                "request": str(planned.request),
            }

        return inputs

    def results(self, files: list[str], rule: str) -> Callable[[Any], list[str]]:
        return lambda _: [str(self._when_ready("all", rule).folder / file) for file in files]

    def sources(self, _: Any) -> list[str]:
        config = self._config
        tables = (name for name in config.labels if not place_typed_into(Path(name), TOP))
        return [os.path.expanduser(p) for p in (config.images, config.predict, *tables) if p]  # noqa: PTH111

    def keep_labels(self) -> None:
        with plain_errors():
            for planned in (p for p in PLANNED if p.labels):
                planned.labels.start()  # type: ignore[union-attr]

    def clean(self) -> None:
        if not tenancy.enter(self.cache):
            sys.exit("Error: Wait for the other run, and then clean.")
        freed = tenancy.clean(self.cache, Path(TOP.results))
        print(f"Freed {freed / 1e9:.2f} GB in {self.cache}.", file=sys.stderr)

    def _when_ready(self, target: str, rule: str) -> Publication:
        config = self._config
        datasets = (
            ["scene15", "cpascal"] if target == "paper" else [config.dataset] * (not config.images)
        )
        with plain_errors():
            tenancy.enter(self.cache)
            for name in (
                d for d in datasets if d != "demo" and not is_present(d, Path(config.data_dir))
            ):
                self._checkpoints.download.get(key=self._await(name))
            if self._imported and target != "paper" and self.sources(None):
                self._checkpoints.sources.get(key=self._await(None))
            return self._planned(target, rule)

    def _ask(self, dataset: str | None) -> str:
        """A checkpoint's key. Its output is left in place only if nothing is missing."""
        if dataset:
            source = getattr(self._config, f"{dataset}_source", None)
            row = _Download(dataset, os.path.expanduser(self._config.data_dir), source)  # noqa: PTH111
            marker = self.cache / self._jobs.output("download", row).path
        else:
            marker = (
                self.cache / "sources" / f"{digest_of([str(Path.cwd()), self.sources(None)])}.done"
            )
        marker.unlink(missing_ok=True)
        if not dataset and all(Path(path).exists() for path in self.sources(None)):
            marker.parent.mkdir(parents=True, exist_ok=True)
            marker.touch()
        return marker.stem

    def _plan(self, target: str, rule: str) -> Publication:
        jobs, table = self._jobs, Table(self._config, self._jobs)
        row = table.target(target)
        report = jobs.output(rule, row)
        table.check_disk(row)
        labels, news = (
            (row.collection.keeping, row.collection.news) if target == "all" else (None, ())
        )
        folder = labels.place.folder if labels else TOP.named(target).folder
        key = digest_of([report, str(folder.absolute())])
        keys = [key, *sorted(Path(name).stem for name in jobs.behind(report.path))]
        tenancy.claim(self.cache, keys)
        arguments = {"report": report, "folder": str(folder), "keys": keys, "labels": labels}
        request = jobs.freeze(f"publish/{key}", ("stages.publish",), arguments, row)
        if is_published(self.cache / report.path, folder) and not (labels and labels.is_due):
            os.utime(request, (1, 1))
        else:  # Snakemake would overlook a new date on the same content
            request.write_text(request.read_text() + " " * (1 + time.time_ns() // 1000 % 999))
        # At exit, so that these lines follow Snakemake's own.
        atexit.register(
            closing_lines, (self.cache / report.path).absolute(), folder.absolute(), news
        )
        PLANNED.append(Publication(jobs, report, folder, request, labels))
        return PLANNED[-1]


@dataclass(frozen=True)
class _Download:
    dataset: str
    data_dir: str
    source: str | None


def _paths(value: Any) -> list[str]:
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [str(value)] if isinstance(value, Path) else [path for p in parts for path in _paths(p)]
