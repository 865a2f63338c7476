"""Download and unpack a built-in dataset."""

from pathlib import Path

from patchforest.data.builtin.datasets import fetch


def run(out: Path, dataset: str, data_dir: str, source: str | None) -> None:
    fetch(dataset, Path(data_dir), source)
    out.touch()
