"""Tabulate and chart patch size and step against accuracy and time."""

import re
from pathlib import Path
from typing import Any

from patchforest.files import atomic
from patchforest.report.charts import Chart, draw
from patchforest.report.html import write_page
from patchforest.report.provenance import write_settings
from patchforest.report.scores import Figure, Scores
from patchforest.report.stamp import SUMMARY
from patchforest.report.table import Table


def run(out: Path, config: dict[str, Any], runs: list[dict[str, Any]]) -> None:
    rows = [_row(Scores(run)) for run in runs]
    with atomic(out) as folder:
        folder.mkdir()
        Table(rows).write(folder / "sweep")
        charts = []
        for name in ("top1", "localisation_auc", "cpu_seconds"):
            lines: dict[str, dict[int, Figure]] = {}
            for row in rows:
                lines.setdefault(f"step {row['step']} px", {})[row["patch_size"]] = row[name]
            if str(rows[0][name]):
                charts.append(
                    draw(Chart(name, "patch size, px", name, lines), folder / f"{name}.svg")
                )
        about = {"method": runs[0]["settings"]["method"], "dataset": runs[0]["dataset"]}
        write_page(
            folder,
            "sweep.html",
            title="Patch size and step",
            rows=Table(rows),
            charts=charts,
            **about,
        )
        write_settings(folder, config)
        (folder / SUMMARY).write_text(f"{len(rows)} pairs of patch size and step.\n")


def _row(scores: Scores) -> dict[str, Any]:
    logs = "".join(path.read_text() for path in map(Path, scores.run["logs"]) if path.exists())
    seconds = sum(map(float, re.findall(r"^cpu_seconds: (.+)$", logs, re.MULTILINE)))
    return {
        "patch_size": 4 * scores.settings["bin_sizes"][0],
        "step": scores.settings["steps"][0],
        "top1": scores.figure("top1"),
        "localisation_auc": scores.figure("localisation_auc"),
        "cpu_seconds": Figure(seconds, None),
    }
