"""What the rules ask of the planner. This is the only module that handles Snakemake's objects."""

import atexit
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, cached_property, partial
from typing import Any

from patchforest import warm
from patchforest.config import check, most_iterations, schema
from patchforest.errors import InputError
from patchforest.paths import PACKAGE
from patchforest.plan.clean import clean
from patchforest.plan.lock import take_lock
from patchforest.plan.sources import place
from patchforest.plan.spec import read_spec
from patchforest.plan.targets import Planner, datasets_of, is_missing


@contextmanager
def plain_errors() -> Iterator[None]:
    """Stop with the message alone. Snakemake would wrap any other exception in a traceback."""
    try:
        yield
    except InputError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(f"Error: {error.filename or 'a file'} cannot be used: {error.strerror}.")


class Bridge:
    def __init__(self, workflow: Any, config: Mapping[str, Any]) -> None:
        self._workflow = workflow
        with plain_errors():
            self.config = check(_as_typed(config, workflow.config_settings.config_args or ()))
            self._cache = place(self.config, "cache_dir")
            if set("{}") & set(str(self._cache)):
                raise InputError(
                    "Bad value for config key 'cache_dir': Snakemake allows no braces."
                )
        self.iterations = range(most_iterations(self.config) + 1)
        self._spec = cache(partial(read_spec, self._cache))
        self._plan = cache(self._plan_target)
        self._started = False

    def file(self, name: str) -> str:
        return str(self._cache / name)

    def target(self, name: str, checkpoints: Any) -> Callable[[Any], str]:
        """An input function that plans a target. Only the main process ever calls it."""

        def marker(_: Any) -> str:
            with plain_errors():
                self._start()
                for dataset in datasets_of(name, self.config):
                    if is_missing(dataset, self.config):
                        checkpoints.download.get(key=self._planner.download(dataset))
                return self._plan(name)

        return marker

    def _plan_target(self, target: str) -> str:
        marker = str(self._planner.plan(target))
        if self._executing and target == "all":
            self._planner.save_labels()
        return marker

    @cached_property
    def _planner(self) -> Planner:
        planner = Planner(self.config)
        if self._executing:  # at exit, so that these lines follow Snakemake's own
            atexit.register(lambda: [print(f"\n{s}", file=sys.stderr) for s in planner.summaries()])
        return planner

    def _start(self) -> None:
        if self._executing and not self._started:
            take_lock()
            if self._workflow.local_exec:
                # The rate limit spares a cluster's queue. It also leaves a timer ticking for every
                # finished job, which after some hundreds keeps a whole core busy.
                self._workflow.scheduling_settings.max_jobs_per_timespan = None
                if not self._uses_conda:
                    warm.start(self.command(None))
        self._started = True

    @property
    def _executing(self) -> bool:
        """Not a dry run, a drawing of the DAG or a cluster's job."""
        workflow = self._workflow
        return bool(workflow.is_main_process and workflow.executor_plugin and not workflow.dryrun)

    @property
    def _uses_conda(self) -> bool:
        return "conda" in map(str, self._workflow.deployment_settings.deployment_method)

    def lock(self, _: Any) -> list[str]:
        """An input function that only takes the lock."""
        with plain_errors():
            self._start()
        return []

    def clean(self) -> None:
        print(f"Freed {clean(self._cache) / 1e9:.2f} GB in {self._cache}.", file=sys.stderr)

    def inputs(self, wildcards: Any) -> list[str]:
        return [self.file(name) for name in self._spec(wildcards.key).inputs]

    def threads(self, wildcards: Any) -> int:
        return self._spec(wildcards.key).threads

    def mem_mb(self, wildcards: Any, attempt: int) -> int:
        return self._spec(wildcards.key).mem_mb * attempt

    def minutes(self, wildcards: Any, attempt: int) -> int:
        return self._spec(wildcards.key).minutes * attempt**2

    def command(self, _: Any) -> list[str]:
        """The start of every job's command line."""
        python = "python" if self._uses_conda else sys.executable
        return [python, "-P", str(PACKAGE / "job.py"), str(self._cache)]


def _as_typed(config: Mapping[str, Any], arguments: Any) -> dict[str, Any]:
    """Text from `--config` as it was typed: Snakemake reads 2024_06 as 202406, and cuts at #."""
    typed = dict(config)
    for key, _, text in (argument.partition("=") for argument in arguments):
        rule = schema().get(key, {})
        is_text = "string" in (rule.get("type"), rule.get("items", {}).get("type"))
        if is_text and key in typed and not isinstance(typed[key], list):
            typed[key] = text
    return typed
