"""Write the paper's tables and figures."""

from pathlib import Path
from typing import Any

from patchforest.files import atomic
from patchforest.report.paper import write_paper
from patchforest.report.provenance import write_settings
from patchforest.report.scores import Scores, write_rows
from patchforest.report.stamp import SUMMARY


def run(out: Path, config: dict[str, Any], runs: list[dict[str, Any]]) -> None:
    scores = {
        (r["dataset"], r["row"], r["settings"]["method"], r["settings"]["descriptor"]): Scores(r)
        for r in runs
    }
    with atomic(out) as folder:
        folder.mkdir()
        write_rows(folder / "metrics.csv", (row for run in scores.values() for row in run.rows))
        write_settings(folder, config)
        findings = write_paper(folder, scores, config["seeds"])
        (folder / SUMMARY).write_text("\n".join([*findings, ""]), encoding="utf-8")
