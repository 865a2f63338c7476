"""Write the paper's tables and figures."""

from pathlib import Path

from patchforest.core.files import atomic
from patchforest.data.stamp import SUMMARY
from patchforest.report.paper import write_paper
from patchforest.report.provenance import write_settings
from patchforest.report.scores import RunFiles, Scores, write_metrics


def run(out: Path, runs: list[RunFiles], config: str) -> None:
    scores = {
        (r.about.dataset, r.about.row, r.settings.method, r.settings.description.name): Scores(r)
        for r in runs
    }
    with atomic(out) as folder:
        folder.mkdir()
        write_metrics(folder / "metrics.csv", [run.table for run in scores.values()])
        write_settings(folder, config)
        findings = write_paper(folder, scores, [trial.seed for trial in runs[0].trials])
        (folder / SUMMARY).write_text("\n".join([*findings, ""]), encoding="utf-8")
