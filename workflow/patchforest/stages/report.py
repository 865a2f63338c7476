"""Write everything that a run's results folder holds."""

import shutil
from pathlib import Path
from typing import Any

from patchforest.data.datasets import DATASETS
from patchforest.data.tables import printable
from patchforest.files import atomic
from patchforest.report.delivery import Delivery
from patchforest.report.page import last_lines, write_run_page
from patchforest.report.provenance import write_settings
from patchforest.report.scores import COLUMNS, Scores, write_rows
from patchforest.report.stamp import SUMMARY


def run(
    out: Path,
    config: dict[str, Any],
    title: str,
    notes: list[str],
    built_in: bool,
    runs: list[dict[str, Any]],
    new: list[Any] | None,
) -> None:
    scores = [Scores(run) for run in runs]
    delivery, details = Delivery(scores[0], new), runs[0]["details"]
    with atomic(out) as folder:
        folder.mkdir()
        delivery.write(folder)
        write_rows(folder / "metrics.csv", (row for run in scores for row in run.rows))
        controls = [
            row | {"control": name}
            for run in scores
            for name in run.run["controls"]
            for row in run.control_rows(name)
        ]
        if controls:
            write_rows(folder / "controls.csv", controls, ("control", *COLUMNS))
        if "model" in details:
            shutil.copyfile(details["model"], folder / "model.h5")
            shutil.copytree(
                details["heatmaps"], folder / "heatmaps", ignore=lambda *_: ["index.json"]
            )
        methods = config["method"] if len(runs) > 1 else config["method"][0]
        write_settings(folder, config | runs[0]["settings"] | {"method": methods})
        dataset = DATASETS[runs[0]["dataset"]] if built_in else None
        write_run_page(folder, title, dataset, scores, delivery, notes)
        summary = "\n".join([*notes, last_lines(scores, delivery)])
        (folder / SUMMARY).write_text(printable(summary), encoding="utf-8")
