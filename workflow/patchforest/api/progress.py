"""Showing how far a run has come, in place of Snakemake's log."""

import os
import re
import sys
import threading
import time
from pathlib import Path
from typing import Self

from tqdm import tqdm

from patchforest.core.parallel import all_cores
from patchforest.plan.bridge import PLANNED, Publication

_MESSAGE = re.compile(r"^ *Job \d+: (.+)", re.MULTILINE)
_DOWNLOAD = re.compile(r"(\d+)%\|[^|]*\| *[\d.]+[kMG]?B? ?/ *([\d.]+[MG])")  # a bar of bytes
_ROUTINE = re.compile(
    r"Using (workflow|profile|shell)|Assuming|Building DAG|Config file|host:|Elapsed|$"
)
_PLAIN_LINES = 12  # at most, where no bar can be drawn
_TAIL = 15  # lines of the log that stand for a cause that is not ours


class Progress:
    """The share of a target's work that is done, by its jobs' estimated seconds."""

    def __init__(self, planned: Publication) -> None:
        self._cache, self._started = planned.jobs.cache.absolute(), time.time()
        due = planned.jobs.behind(planned.report.path, lambda name: not self._is_made(name))
        self._due = {
            name: planned.jobs.planned[name][0] for name in due & planned.jobs.planned.keys()
        }
        self._total, self._done = sum(job.seconds for job in self._due.values()) or 1.0, 0.0
        self._pace, self._share = 1 / all_cores(), 0.0  # seconds on the clock for one estimated

    def state(self) -> tuple[float, float]:
        """The share, and the seconds left."""
        now, running = time.time(), 0.0
        for name, job in list(self._due.items()):
            log = self._cache / "logs" / f"{Path(name).stem}.log"
            if self._is_made(name):
                self._done += self._due.pop(name).seconds
                # The first jobs also wait for imports and the compiler, and say little.
                self._pace = (now - self._started + 5 / all_cores()) / (self._done + 5)
            elif log.exists() and (since := log.stat().st_mtime) > self._started:
                rate = min(job.threads / all_cores(), 1) / self._pace
                running += min((now - since) * rate, 0.9 * job.seconds)
        self._share = max(self._share, (self._done + running) / self._total)
        return min(self._share, 1), max(1 - self._share, 0) * self._total * self._pace

    def _is_made(self, name: str) -> bool:
        return (self._cache / name).exists()


class Terminal:
    """While it is open, all that this process and its jobs write to stderr goes to `log`."""

    def __init__(self, log: Path) -> None:
        self._log, self._closing = log, threading.Event()
        self._thread = threading.Thread(target=self._show, daemon=True)

    def __enter__(self) -> Self:
        self._log.parent.mkdir(parents=True, exist_ok=True)
        self._screen = os.fdopen(os.dup(2), "w", errors="backslashreplace")
        with self._log.open("wb") as file:
            os.dup2(file.fileno(), 2)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._thread.join()
        sys.stderr.flush()
        os.dup2(self._screen.fileno(), 2)
        self._screen.close()

    def remarks(self) -> str:
        """What Snakemake had to say, if it was asked for something other than results."""
        lines = (line for line in self._text().splitlines() if not _ROUTINE.match(line))
        if _MESSAGE.search(self._text()):
            return "\n".join(line for line in lines if line.startswith("Freed"))
        return "\n".join(lines)

    def cause(self) -> str:
        lines = self._text().splitlines()
        ours = dict.fromkeys(line for line in lines if line.startswith(("Error: ", "Another run")))
        if any(line.startswith("Another run") for line in ours) and not _MESSAGE.search(
            self._text()
        ):
            return f"Error: Another run is at work in {Path.cwd()}. Wait for it to end."
        causes = list(ours)[:3] or [line for line in lines if not _ROUTINE.match(line)][-_TAIL:]
        return "\n".join([*causes, f"The full log is {self._log}."])

    def _text(self) -> str:
        return self._log.read_text(encoding="utf-8", errors="replace")

    def _show(self) -> None:
        is_terminal, progress, stage, shown = (
            self._screen.isatty(),
            None,
            "Reading the pictures",
            -1,
        )
        fetched = -1  # quarters of a download
        form = {"bar_format": "{desc:<38.38} {percentage:3.0f}%|{bar}| {unit}", "unit": ""}
        bar = tqdm(
            file=self._screen, total=1, leave=False, disable=not is_terminal, miniters=0, **form
        )
        with bar, self._log.open(encoding="utf-8", errors="replace") as log:
            while not self._closing.wait(0.25):
                messages = _MESSAGE.findall(text := log.read())
                stage = messages[-1] if messages else stage
                for percent, size in _DOWNLOAD.findall(text)[-1:]:
                    stage = f"Downloading {size}B: {percent}% done"
                    if not is_terminal and fetched < (fetched := int(percent) // 25):
                        print(stage, file=self._screen, flush=True)
                progress = progress or (Progress(PLANNED[-1]) if PLANNED and messages else None)
                share, seconds = progress.state() if progress else (0.0, 0.0)
                left = f"about {_in_words(seconds)} left" if progress else ""
                if is_terminal:
                    bar.n, bar.desc, bar.unit = share, stage, left
                    bar.update(0)
                elif progress and int(share * _PLAIN_LINES) > shown and share < 1:
                    shown = int(share * _PLAIN_LINES)
                    print(f"{share:4.0%} {stage}, {left}", file=self._screen, flush=True)


def _in_words(seconds: float) -> str:
    return f"{max(round(seconds / 5), 1) * 5} s" if seconds < 90 else f"{seconds / 60:.0f} min"
