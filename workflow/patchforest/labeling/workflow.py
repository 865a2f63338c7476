"""Running the workflow from the page, and following how far it has come."""

import os
import re
import signal
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

_STEP = re.compile(r" *(\d+)% (.+)")


@dataclass
class Job:
    title: str
    state: str = "running"  # or "done", or "failed"
    percent: int = 0
    stage: str = "Starting"
    lines: list[str] = field(default_factory=list)  # the closing ones, or the cause


class Workflow:
    def __init__(self, arguments: Sequence[str], changed: Callable[[], None]) -> None:
        self._arguments = arguments
        self._changed = changed
        self._process: subprocess.Popen[str] | None = None

    def run(self, job: Job, *targets: str) -> bool:
        command = [sys.executable, "-P", "-m", "patchforest", "run", *targets, *self._arguments]
        with subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            env=os.environ | {"PATCHFOREST_PROGRESS_LINES": "100"},
            start_new_session=True,
        ) as self._process:
            os.setpriority(os.PRIO_PGRP, self._process.pid, 10)  # the page comes first
            for line in filter(None, map(str.rstrip, self._process.stdout or ())):
                if step := _STEP.fullmatch(line):
                    job.percent, job.stage = int(step[1]), step[2]
                else:
                    job.lines.append(line)
                self._changed()
        return self._process.returncode == 0

    def stop(self) -> None:
        if self._process and self._process.poll() is None:
            os.killpg(self._process.pid, signal.SIGINT)
            self._process.wait()
