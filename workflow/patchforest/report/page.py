"""The page of one run, and its last lines."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from patchforest.data.datasets import Dataset
from patchforest.data.images import original_size
from patchforest.data.manifest import Picture
from patchforest.data.reading import Reading
from patchforest.errors import InputError
from patchforest.report.delivery import Delivery
from patchforest.report.html import heatmap_pictures, write_page
from patchforest.report.metrics import METRICS
from patchforest.report.pictures import embedded
from patchforest.report.scores import Figure, Scores, over_seeds

CONTROLS = {
    "labeled_alone": "control: labelled images alone",
    "reseeded": "control: forest regrown on the images' own labels",
}
_MUCH_SHRUNK = 3  # times
_MOST_CLASSES = 120  # in a confusion matrix


def write_run_page(
    folder: Path,
    title: str,
    dataset: Dataset | None,
    runs: Sequence[Scores],
    delivery: Delivery,
    notes: Sequence[str],
) -> None:
    scores, settings = runs[0], runs[0].settings
    reading, confusion = Reading.of(settings), None
    if scores.tested:
        seed = next(iter(scores.tested))
        confusion = scores.tested[seed][scores.final[seed]].confusion
    classes = _classes(scores, delivery, confusion)
    wrong = (v for v in delivery.verdicts if v.split == "test" and v.predicted != v.label)
    seen = [scores.entries[i].picture for i in delivery.split.train[:3]]
    heatmaps = scores.run["details"].get("heatmaps")
    extra = ("top1_margin", "calibration_error", "blob_auc")
    write_page(
        folder,
        "run.html",
        title=title,
        dataset=dataset,
        settings=settings,
        counts=_counts(delivery),
        headline=scores.rows and {name: scores.figure(name) for name in ("top1", *extra)},
        protocol=_protocol(scores),
        calibrated=bool(heatmaps) and settings["readout"],
        notes=[*notes, *(_notes(classes) if scores.rows else [])],
        reading=reading,
        metrics=[name for name in METRICS if str(scores.figure(name))],
        methods=[(run.settings["method"], run is scores, _figures(run, None)) for run in runs],
        iterations=_iterations(scores),
        classes=classes,
        confusion=None if confusion is None or len(classes) > _MOST_CLASSES else confusion.tolist(),
        mistakes=sorted(wrong, key=lambda verdict: -verdict.confidence)[:12],
        heatmaps=heatmaps and heatmap_pictures(heatmaps),
        doubtful=delivery.doubtful,
        n_suggested=len(delivery.label_next),
        seen=[embedded(reading, p, settings["max_edge"], settings["min_edge"] ** 2) for p in seen],
        shrunk=_shrinkage([entry.picture for entry in scores.entries[:15]], settings["max_edge"]),
        skipped=delivery.skipped,
        embedded=partial(embedded, reading),
        short=lambda name: "/".join(Path(name).parts[-2:]),
    )


def last_lines(runs: Sequence[Scores], delivery: Delivery) -> str:
    lines = [
        f"{run.settings['method']}: top1 {run.figure('top1').mean:.1f}%, give or take "
        f"{run.figure('top1_margin').mean:.1f}."
        for run in runs
        if run.rows
    ]
    return "\n".join([*(lines or ["No score: no picture was held out."]), _counts(delivery), ""])


def _counts(delivery: Delivery) -> str:
    labels, splits = delivery.split.labels, Counter(v.split for v in delivery.verdicts)
    return (
        f"{len(delivery.split.classes)} classes; trained on {(labels >= 0).sum():,} labelled and "
        f"{(labels < 0).sum():,} unlabelled pictures; {splits['test']:,} tested, "
        f"{splits['new']:,} new, {len(delivery.skipped):,} skipped."
    )


def _protocol(scores: Scores) -> str:
    seeds = len(scores.final)
    folds = len(scores.run["trials"]) // max(seeds, 1)
    text = f"It is the mean over {seeds} seeds. " if seeds > 1 else ""
    if scores.run["trials"] and scores.run["trials"][0]["split"] != scores.run["details"]["split"]:
        held = "One fifth of the labelled pictures was held out"
        held = (
            f"{folds} fifths of the labelled pictures were held out in turn" if folds > 1 else held
        )
        return f"{text}{held}. The delivered model was then trained on all of them."
    return f"{text}The model never saw the test pictures."


def _figures(scores: Scores, iteration: int | None) -> dict[str, Figure]:
    return {name: scores.figure(name, iteration) for name in METRICS}


def _iterations(scores: Scores) -> list[tuple[str, bool, dict[str, Figure]]]:
    delivered = next(iter(scores.final.values()), None)
    rows = [
        (f"iteration {i}" + " (delivered)" * (i == delivered), i == delivered, _figures(scores, i))
        for i in sorted({row["iteration"] for row in scores.rows})
    ]
    for name in scores.run["controls"]:
        control = scores.control_rows(name)
        figures = {metric: over_seeds(row[metric] for row in control) for metric in METRICS}
        rows.append((CONTROLS[name], False, figures))
    return rows


def _classes(scores: Scores, delivery: Delivery, confusion: Any) -> list[dict[str, Any]]:
    pictures, split = Counter(entry.label for entry in scores.entries), delivery.split
    trained = Counter(split.classes[label] for label in split.labels if label >= 0)
    return [
        {
            "name": name,
            "pictures": pictures[name],
            "trained": trained[name],
            "tested": 0 if confusion is None else int(confusion[i].sum()),
            "right": 0 if confusion is None else int(confusion[i, i]),
        }
        for i, name in enumerate(scores.classes)
    ]


def _notes(classes: Sequence[Mapping[str, Any]]) -> list[str]:
    notes = []
    if untested := [row["name"] for row in classes if not row["tested"]]:
        notes.append(f"No test score for {', '.join(untested)}: no picture of it was held out.")
    if untaught := [row["name"] for row in classes if not row["trained"]]:
        notes.append(f"No training label for {', '.join(untaught)}, which is so never predicted.")
    return notes


def _shrinkage(pictures: Sequence[Picture], max_edge: int) -> int | None:
    edges = []
    for picture in pictures:
        with suppress(InputError):
            edges.append(max(original_size(picture.path, picture.box)))
    factor = median(edges or [0]) / max_edge
    return round(factor) if factor >= _MUCH_SHRUNK else None
