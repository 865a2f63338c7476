"""Tabulate and chart patch size and step against accuracy and time."""

import re
from pathlib import Path
from typing import Any

from patchforest.core.files import atomic
from patchforest.data.stamp import SUMMARY
from patchforest.report.charts import Chart, draw
from patchforest.report.html import write_page
from patchforest.report.provenance import write_settings
from patchforest.report.scores import Figure, RunFiles, Scores
from patchforest.report.table import Table


def run(out: Path, runs: list[RunFiles], logs: list[list[str]], config: str) -> None:
    rows = [_row(Scores(run), own) for run, own in zip(runs, logs, strict=True)]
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
        about = {"method": runs[0].settings.method, "dataset": runs[0].about.dataset}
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


def _row(scores: Scores, files: list[str]) -> dict[str, Any]:
    sift = scores.settings.description.sift
    assert sift
    logs = "".join(path.read_text() for path in map(Path, files) if path.exists())
    seconds = sum(map(float, re.findall(r"^cpu_seconds: (.+)$", logs, re.MULTILINE)))
    return {
        "patch_size": 4 * sift.bin_sizes[0],
        "step": sift.steps[0],
        "top1": scores.figure("top1"),
        "localisation_auc": scores.figure("localisation_auc"),
        "cpu_seconds": Figure(seconds, None),
    }
