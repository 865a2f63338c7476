"""The paper's tables and figures, measured, beside what it printed."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from patchforest.data.builtin.datasets import DATASETS
from patchforest.report.charts import Chart, draw
from patchforest.report.html import heatmap_pictures, write_page
from patchforest.report.metrics import METRICS
from patchforest.report.scores import Figure, Scores
from patchforest.report.table import Table

Key = tuple[str, int, str, str]  # dataset, labelled images in each class, method, descriptor
Runs = Mapping[Key, Scores]

CLOSE = 3.0  # points from the printed figure, within which a row counts as reproduced
STAGES = ("initial", "first_feedback", "converged", "best_on_test")
PRINTED = yaml.safe_load(Path(__file__).with_name("printed.yaml").read_text(encoding="utf-8"))
_ACCURACIES = {
    (dataset, labeled, method, "sift"): figure
    for dataset, labeled, method, figure in PRINTED["table1"] + PRINTED["table2"]
}


def write_paper(folder: Path, runs: Runs, seeds: list[int]) -> list[str]:
    """Write the tables, the charts and the page. Gives the findings."""
    quoted = [
        {"method": name, "printed": figure, "printed_metric": "quoted, another protocol"}
        for name, figure in PRINTED["quoted"].items()
    ]
    tables = {
        "table1": Table(_accuracy_rows(runs, "scene15", (100, 10))),
        "table2": Table(_accuracy_rows(runs, "cpascal", (30, 5)) + quoted),
        "table3": Table(_convergence_rows(runs)),
    }
    for name, table in tables.items():
        table.write(folder / name)
    findings = _findings(runs)
    write_page(
        folder,
        "paper.html",
        title="The paper's tables and figures, regenerated",
        findings=findings,
        seeds=seeds,
        tables=tables,
        charts=[
            _figure4(folder, runs, method, metric)
            for method in ("paper", "enhanced")
            for metric in ("threshold_recall", "top1")
        ],
        figure5=_heatmaps(runs, "scene15", 100, PRINTED["figure5"]),
        figure6=_heatmaps(runs, "cpascal", 30, PRINTED["figure6"]),
        datasets=[DATASETS["scene15"], DATASETS["cpascal"]],
    )
    return findings


def _printed_metric(method: str) -> str:
    return "threshold_recall" if method == "paper" else "top1"


def _accuracy_rows(runs: Runs, dataset: str, counts: tuple[int, ...]) -> list[dict[str, Any]]:
    keys = [key for key in runs if key[0] == dataset and key[1] in counts]
    return [
        {
            "method": key[2],
            "descriptor": key[3],
            "labeled": key[1],
            "printed": _ACCURACIES.get(key),
            "printed_metric": _printed_metric(key[2]) if key in _ACCURACIES else None,
            **{metric: runs[key].figure(metric) for metric in METRICS[:4]},
        }
        for key in sorted(keys, key=lambda key: (key[3] != "sift", -key[1]))
    ]


def _stages(scores: Scores, metric: str) -> dict[str, Figure]:
    first = min(1, scores.settings.loop.iterations)
    figures = [scores.figure(metric, i) for i in (0, first, None)] + [scores.best(metric)]
    return dict(zip(STAGES, figures, strict=True))


def _convergence_rows(runs: Runs) -> list[dict[str, Any]]:
    rows = []
    for dataset, labeled, _, printed in PRINTED["table3"]:
        where = {"dataset": dataset, "labeled": labeled}
        source = {"method": "printed", "metric": "threshold_recall"}
        rows.append(where | source | dict(zip(STAGES, printed, strict=True)))
        for method in ("paper", "enhanced"):
            for metric in ("threshold_recall", "top1"):
                measured = _stages(runs[dataset, labeled, method, "sift"], metric)
                rows.append(where | {"method": method, "metric": metric} | measured)
    return rows


def _figure4(folder: Path, runs: Runs, method: str, metric: str) -> str:
    keys = [key for key in runs if key[0] == "cpascal" and key[2:] == (method, "sift")]
    stages = {key[1]: _stages(runs[key], metric) for key in keys}
    lines = {name.replace("_", " "): {n: stages[n][name] for n in stages} for name in STAGES}
    chart = Chart(f"method={method}", "labelled crops in each class", f"{metric}, %", lines)
    comparable = (method, metric) == ("paper", "threshold_recall")
    marks = [(row[1], row[3][2]) for row in PRINTED["table3"] if comparable and row[0] == "cpascal"]
    return draw(chart, folder / f"figure4_{method}_{metric}.svg", marks)


def _heatmaps(runs: Runs, dataset: str, labeled: int, classes: list[str]) -> dict[str, Any]:
    figure = {}
    for method in ("paper", "enhanced"):
        pictures = heatmap_pictures(runs[dataset, labeled, method, "sift"].run.heatmaps)
        first = {picture["class"]: picture for picture in reversed(pictures)}
        figure[method] = [first[name] for name in classes if name in first]
    return figure


def _findings(runs: Runs) -> list[str]:
    def measured(key: Key) -> float:
        return runs[key].figure(_printed_metric(key[2])).mean

    def listed(keys: list[Key]) -> str:
        return "; ".join(
            f"{key[2]} on {DATASETS[key[0]].title} with {key[1]} labels "
            f"({measured(key):.1f} against {_ACCURACIES[key]:.2f})"
            for key in keys
        )

    gaps = {key: measured(key) - printed for key, printed in _ACCURACIES.items()}
    kinds = {
        f"Reproduced within {CLOSE:.0f} points": [k for k in gaps if abs(gaps[k]) <= CLOSE],
        "Stronger than printed": [k for k in gaps if gaps[k] > CLOSE],
        "Not reproduced": [k for k in gaps if gaps[k] < -CLOSE],
    }
    findings = [f"{kind}: {listed(keys)}." for kind, keys in kinds.items() if keys]
    literal = runs["scene15", 100, "paper", "sift"]
    findings.append(
        "The paper scores its own method by threshold_recall and the others by top1, and so do "
        "the comparisons above. The two differ widely: on 15-Scene with 100 labels, its method "
        f"has a threshold_recall of {literal.figure('threshold_recall').mean:.1f} and a top1 of "
        f"{literal.figure('top1').mean:.1f}."
    )
    leads = []
    for dataset, labeled in (("scene15", 100), ("scene15", 10), ("cpascal", 30), ("cpascal", 5)):
        keys = (key for key in runs if key[:2] == (dataset, labeled) and key[3] == "sift")
        top1 = {key[2]: runs[key].figure("top1").mean for key in keys}
        ours, rival = top1.pop("enhanced"), max(top1, key=top1.__getitem__)
        verb = "leads" if ours > top1[rival] else "does not lead"
        leads.append(
            f"{verb} on {DATASETS[dataset].title} with "
            f"{labeled} labels ({ours:.1f} against {top1[rival]:.1f} for {rival})"
        )
    return [*findings, f"In top1 on SIFT, method=enhanced {'; '.join(leads)}."]
