"""One run's scores, gathered from its evaluations: by seed and iteration, with folds pooled."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from patchforest import records
from patchforest.arrays import UNLABELED, Floats
from patchforest.data.split import Entry, Split
from patchforest.data.tables import write_csv
from patchforest.outcomes import Evaluation, Survey
from patchforest.report.headline import Headline
from patchforest.report.metrics import METRICS, Tested, measure

_OVERALL = ("top1", "low", "high", "chance", "tested", "groups")  # fields of a `Headline`
COLUMNS = (
    *("dataset", "method", "descriptor", "labeled", "seed", "iteration", "final", *METRICS),
    *("chance", "top1_low", "top1_high", "tested", "tested_groups"),
    *(f"overall_{name}" for name in _OVERALL),
)


@dataclass(frozen=True)
class Figure:
    """A metric over seeds."""

    mean: float
    spread: float | None  # the standard deviation, if there are several seeds

    def __str__(self) -> str:
        if np.isnan(self.mean):
            return ""
        return f"{self.mean:.1f}" + ("" if self.spread is None else f" ± {self.spread:.1f}")


def over_seeds(values: Iterable[float]) -> Figure:
    array = np.array(list(values))
    spread = float(array.std(ddof=1)) if len(array) > 1 else None
    return Figure(float(array.mean()) if len(array) else np.nan, spread)


@dataclass(frozen=True)
class _Delivered:
    iteration: int


@cache
def _survey(path: Path) -> tuple[list[Entry], list[Any]]:
    survey = records.load(path, Survey)
    return survey.entries, survey.skipped


class Scores:
    def __init__(self, run: Mapping[str, Any]) -> None:
        self.run, self.settings = run, run["settings"]
        self.entries, self.skipped = _survey(run["survey"])
        self.classes = sorted({entry.label for entry in self.entries if entry.label})
        self._number = {name: i for i, name in enumerate(self.classes)}
        self._groups = np.unique([entry.group for entry in self.entries], return_inverse=True)[1]

    def widen(self, values: Floats, classes: Sequence[str], fill: float = 0) -> Floats:
        """From a model's classes to all the run's."""
        wide = np.full((len(values), len(self.classes)), fill, values.dtype)
        wide[:, [self._number[name] for name in classes]] = values
        return wide

    @cached_property
    def tested(self) -> dict[int, list[Tested]]:
        """By seed, each iteration's results."""
        return self._pool(self.run["trials"])

    @cached_property
    def final(self) -> dict[int, int]:
        """By seed, the iteration that is delivered."""
        return {
            t["seed"]: records.load(t["model"], _Delivered).iteration if "model" in t else 0
            for t in self.run["trials"]
        }

    @property
    def delivered(self) -> list[Tested]:
        """Each seed's results at its delivered iteration."""
        return [results[self.final[seed]] for seed, results in self.tested.items()]

    @cached_property
    def headline(self) -> Headline | None:
        return Headline.of(self.delivered) if self.tested else None

    @property
    def labels_per_model(self) -> float:
        """The mean over the models that were tested."""
        splits = (records.load(trial["split"], Split) for trial in self.run["trials"])
        return float(np.mean([(s.labels != UNLABELED).sum() for s in splits if len(s.test)]))

    @cached_property
    def rows(self) -> list[dict[str, Any]]:
        return self._rows(self.tested, self.final)

    def control_rows(self, name: str) -> list[dict[str, Any]]:
        """A control's last iteration."""
        rows = self._rows(self._pool(self.run["controls"][name]), dict.fromkeys(self.final, 0))
        return [row | {"iteration": self.settings["iterations"]} for row in rows]

    def figure(self, metric: str, iteration: int | None = None) -> Figure:
        """At one iteration or, by default, at each seed's delivered one."""
        chosen = (
            r
            for r in self.rows
            if (r["final"] if iteration is None else r["iteration"] == iteration)
        )
        return over_seeds(row[metric] for row in chosen)

    def best(self, metric: str) -> Figure:
        """At each seed's best iteration, chosen on the test images."""
        return over_seeds(max(r[metric] for r in self.rows if r["seed"] == s) for s in self.tested)

    def _rows(self, tested: dict[int, list[Tested]], final: dict[int, int]) -> list[dict[str, Any]]:
        common = {key: self.run[key] for key in ("dataset", "labeled")}
        common |= {key: self.settings[key] for key in ("method", "descriptor")}
        if not tested:
            return []
        overall = Headline.of([results[final[seed]] for seed, results in tested.items()])
        return [
            common
            | {"seed": seed, "iteration": i, "final": i == final[seed]}
            | measure(result)
            | _headline_cells(Headline.of([result]), overall, i == final[seed])
            for seed, results in tested.items()
            for i, result in enumerate(results)
        ]

    def _pool(self, trials: Sequence[Mapping[str, Any]]) -> dict[int, list[Tested]]:
        by_seed: dict[int, list[list[Tested]]] = {}
        for trial in trials:
            split = records.load(trial["split"], Split)
            if "baseline" in trial:
                evaluations = [records.load(trial["baseline"], Evaluation, "evaluation")]
            else:
                evaluations = [records.load(path, Evaluation) for path in trial["evaluations"]]
            if len(split.test):
                results = [self._tested(split, evaluation) for evaluation in evaluations]
                by_seed.setdefault(trial["seed"], []).append(results)
        return {
            seed: [joined(iteration) for iteration in zip(*folds, strict=True)]
            for seed, folds in by_seed.items()
        }

    def _tested(self, split: Split, evaluation: Evaluation) -> Tested:
        truth = np.array([self._number[self.entries[i].label or ""] for i in split.test])
        margins = self.widen(evaluation.probabilities - evaluation.thresholds, split.classes)
        localisation = evaluation.localisation
        return Tested(
            split.test,
            truth,
            self.widen(evaluation.probabilities, split.classes),
            margins > 0,
            np.full((len(truth), 2), np.nan) if localisation is None else localisation,
            self._groups[split.test],
            split.train[split.labels != UNLABELED],
        )


def _headline_cells(own: Headline, overall: Headline, final: bool) -> dict[str, Any]:
    """A row's own interval and counts and, if it is delivered, the run's score over all seeds."""
    cells = {"chance": own.chance, "top1_low": own.low, "top1_high": own.high}
    cells |= {"tested": own.tested, "tested_groups": own.groups}
    return cells | {f"overall_{n}": getattr(overall, n) if final else None for n in _OVERALL}


def joined(folds: Sequence[Tested]) -> Tested:
    return Tested(*map(np.concatenate, zip(*(vars(fold).values() for fold in folds), strict=True)))


def write_rows(
    path: Path, rows: Iterable[Mapping[str, Any]], columns: Sequence[str] = COLUMNS
) -> None:
    def cell(value: Any) -> Any:
        return round(value, 2) if isinstance(value, float) else value

    write_csv(path, columns, ([cell(row[name]) for name in columns] for row in rows))
