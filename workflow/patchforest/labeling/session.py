"""One sitting at the page: the board, and the work that goes on behind it."""

import tempfile
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from patchforest.core import parallel, records
from patchforest.core.arrays import UNLABELED, Bools, Ints
from patchforest.core.errors import InputError
from patchforest.data.sorting import Sorter
from patchforest.features.store import Store
from patchforest.labeling.board import Board
from patchforest.labeling.evidence import Evidence
from patchforest.labeling.guesses import Estimate, Guesses, guess
from patchforest.labeling.workflow import Job, Workflow
from patchforest.method.choosing import Chooser, Tally
from patchforest.method.sketch import Sketch
from patchforest.plan.jobs import Jobs
from patchforest.plan.targets import TOP, Table
from patchforest.settings.config import Config

QUEUE = 12
_CURVE_POINTS = 12


class Session:
    """Hold `lock` to touch the board. All else is replaced whole, by one thread."""

    def __init__(self, config: Config, arguments: Sequence[str]) -> None:
        target = Table(config, Jobs(Path(config.cache_dir).expanduser())).target("all")
        self.settings, self.board = target.delivered.settings, Board(config, TOP, target.collection)
        self.lock, self.version = threading.Lock(), 0
        self.job, self.sorted = Job("Describing the pictures"), ""
        self.usable = np.ones(len(self.board.digests), bool)
        self.guesses: tuple[list[str], Guesses] | None = None  # with the classes that they number
        self.queue: list[tuple[int, bool]] = []
        self.curve: dict[int, Estimate | None] = {}  # by the number of labels
        self.evidence: Evidence | None = None
        self.is_fresh = False  # the guesses follow the latest label
        self._stale, self._workflow = threading.Event(), Workflow(arguments, self.changed)
        self._curve_labels: list[tuple[int, str | None]] = []

    def start(self) -> None:
        self._in_background(self._describe)

    def stop(self) -> None:
        self._workflow.stop()

    def changed(self, labels: bool = False) -> None:
        if labels:
            self.is_fresh = False
            self._stale.set()
        self.version += 1

    def train(self) -> None:
        self._begin(Job("Training"), lambda job: self._workflow.run(job))

    def sort(self) -> None:
        if not self.guesses:
            raise InputError("Label pictures of two classes first.")
        self._begin(Job("Sorting"), self._sort)

    def use(self, sketch: Sketch) -> None:
        """Guess from now on. Pictures that the sketch lacks could not be read."""
        rows = {digest: i for i, digest in enumerate(sketch.digests)}
        self.usable = np.array([digest in rows for digest in self.board.digests])
        self._vectors = sketch.vectors[[rows[d] for d in self.board.digests if d in rows]]
        self._numbers = np.flatnonzero(self.usable)
        self._stale.set()
        threading.Thread(target=self._follow, daemon=True).start()

    def _begin(self, job: Job, work: Callable[[Job], bool]) -> None:
        if self.job.state == "running":
            raise InputError(f"{self.job.title} is still going on.")
        self.job = job
        self._in_background(work)

    def _in_background(self, work: Callable[[Job], bool]) -> None:
        def attempt(job: Job) -> None:
            try:
                job.state = "done" if work(job) else "failed"
            except (InputError, OSError) as error:
                job.state, job.lines = "failed", [str(error)]
            self.changed()

        threading.Thread(target=attempt, args=[self.job], daemon=True).start()

    def _describe(self, job: Job) -> bool:
        with tempfile.TemporaryDirectory(dir=".snakemake", prefix="patchforest-label-") as folder:
            listing = Path(".snakemake", Path(folder).name, "files.txt")
            if not self._workflow.run(job, str(listing)):
                return False
            sketch, *shards = map(Path, listing.read_text().splitlines())
        self.evidence, job.lines = Evidence(Store(shards), self.settings), []
        self.use(records.load(sketch, Sketch))
        return True

    def _follow(self) -> None:
        with parallel.threads(1):
            chooser = Chooser(self._vectors)
            while True:
                try:
                    if self._stale.wait(0 if self._missing_points() else 1):
                        self._stale.clear()
                        self._guess(chooser)
                    else:
                        self._idle()
                except InputError as error:  # the labels' file, as another program left it
                    self.job = Job("Reading the labels", "failed", lines=[str(error)])
                    self.changed()

    def _numbered(self, labels: Sequence[str | None]) -> tuple[list[str], Ints]:
        names = [labels[i] for i in self._numbers.tolist()]
        classes = sorted(set(filter(None, names)))
        number = {name: i for i, name in enumerate(classes)}
        return classes, np.array([number.get(name or "", UNLABELED) for name in names])

    def _marked(self, numbers: Sequence[int]) -> Bools:
        return np.isin(self._numbers, numbers)

    def _guess(self, chooser: Chooser) -> None:
        with self.lock:
            names, order, n_asked = list(self.board.labels), self.board.order, self.board.n_typed
            random, passed = self._marked(self.board.random), self._marked(list(self.board.passed))
        classes, labels = self._numbered(names)
        found = guess(self._vectors, labels, random) if len(classes) > 1 else None
        tally = Tally(n_asked, int((random & (labels >= 0)).sum()), len(classes))
        doubt = 1 - found.confidence if found else None
        queue = chooser.queue(labels >= 0, passed, doubt, tally, QUEUE, random)
        self.queue = [(int(self._numbers[i]), drawn) for i, drawn in queue]
        self.guesses = (classes, self._widened(found)) if found else None
        history = [(i, names[i]) for i in order]
        same = next(
            (
                n
                for n, pair in enumerate(zip(history, self._curve_labels, strict=False))
                if pair[0] != pair[1]
            ),
            len(history),
        )
        self.curve = {n: point for n, point in self.curve.items() if n <= same}
        self.curve[len(history)], self._curve_labels = found.estimate if found else None, history
        self.is_fresh = not self._stale.is_set()
        self.changed()

    def _widened(self, found: Guesses) -> Guesses:
        def wide(values: np.ndarray) -> Any:
            result = np.zeros(len(self.usable), values.dtype)
            result[self.usable] = values
            return result

        return replace(found, **{k: wide(v) for k, v in vars(found).items() if k != "estimate"})

    def _missing_points(self) -> list[int]:
        n = len(self._curve_labels)
        step = 10 * 2 ** max(0, (n // (10 * _CURVE_POINTS)).bit_length())
        return [k for k in range(step, n, step) if k not in self.curve]

    def _idle(self) -> None:
        """Look for changes to the file, and fill in the curve for labels of earlier sittings."""
        with self.lock:
            if self.board.refresh():
                return self.changed(labels=True)
            random = self._marked(self.board.random)
        for n in self._missing_points()[:1]:
            early = dict(self._curve_labels[:n])
            classes, labels = self._numbered([early.get(i) for i in range(len(self.usable))])
            enough = len(classes) > 1 and (random & (labels >= 0)).any()
            self.curve = self.curve | {
                n: guess(self._vectors, labels, random).estimate if enough else None
            }
            self.changed()
        return None

    def _sort(self, job: Job) -> bool:
        """Into a new folder each time, or a corrected picture would lie under both classes."""
        assert self.guesses
        (classes, found), labels = self.guesses, list(self.board.labels)
        options = (self.board.place.folder / f"sorted{f'-{n}' * (n > 1)}" for n in count(1))
        folder = next(option for option in options if not option.exists())
        sorter = Sorter(folder, list({*classes, *filter(None, labels)}))
        copies = [(i, path) for i, path in self.board.copies if self.usable[i]]
        for done, (i, path) in enumerate(copies):
            if label := labels[i]:
                sorter.place(path, label)
            else:
                sorter.place(
                    path, classes[found.predicted[i]], found.confidence[i], found.unfamiliar[i]
                )
            if (percent := 100 * done // len(copies)) > job.percent:
                job.percent, job.stage = percent, "Copying"
                self.changed()
        job.lines = [f"Copied {len(copies):,} pictures into {folder.absolute()}."]
        return True
