"""The workflow's targets, each as one job that publishes one report."""

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from patchforest.config import PROBES
from patchforest.data.datasets import is_present
from patchforest.errors import InputError
from patchforest.features.weights import extra_is_installed
from patchforest.plan.costs import Size
from patchforest.plan.jobs import Jobs
from patchforest.plan.labels import TypedLabels
from patchforest.plan.naming import RESULTS, home_of
from patchforest.plan.runs import Run
from patchforest.plan.shards import Shards
from patchforest.plan.sources import Source, place, read_source
from patchforest.plan.spec import FILE, File
from patchforest.report.stamp import SUMMARY, read_stamp

SCENE_BASELINES = ("kspm", "kc", "scspm", "scspm_flat", "scspm_64")
FOREST_BASELINES = ("erc", "tree_quantizer")
CPASCAL_LABELS = (5, 10, 15, 20, 25, 30)
SWEEP = ((2, 4), (4, 4), (8, 4), (16, 4), (2, 8), (4, 8), (8, 8), (16, 8), (4, 16), (8, 16))


def datasets_of(target: str, config: Mapping[str, Any]) -> list[str]:
    """The built-in datasets that a target reads from `data_dir`."""
    if target == "paper":
        return ["scene15", "cpascal"]
    return [] if "images" in config or config["dataset"] == "demo" else [config["dataset"]]


def is_missing(dataset: str, config: Mapping[str, Any]) -> bool:
    return not is_present(dataset, place(config, "data_dir"))


class Planner:
    def __init__(self, config: Mapping[str, Any]) -> None:
        self.config = config
        self.jobs = Jobs(place(config, "cache_dir"))
        self._shards = Shards(self.jobs)
        self._sources: dict[str, Source] = {}
        self._scratch = 0
        self._typed: TypedLabels | None = None
        self._published: list[tuple[Path, Path]] = []

    def plan(self, target: str) -> Path:
        """Plan "all", "paper" or "sweep", and give the file that marks it as done."""
        marker = {"all": self._all, "paper": self._paper, "sweep": self._sweep}[target]()
        self._check_disk()
        return self.jobs.path(marker)

    def download(self, dataset: str) -> str:
        """Plan the download of a dataset that is missing, and give the job's key."""
        data_dir, source = str(place(self.config, "data_dir")), self.config.get(f"{dataset}_source")
        arguments = {"dataset": dataset, "data_dir": data_dir, "source": source}
        marker = self.jobs.path(self.jobs.add("download", Size(), arguments))
        marker.unlink(missing_ok=True)
        return marker.stem

    def summaries(self) -> list[str]:
        """The last lines of each target that is now published."""
        summaries = []
        for report, folder in self._published:
            if _is_published(report, folder) and (report / SUMMARY).exists():
                lines = (
                    self._typed.finish() if self._typed and folder.name == self._typed.name else []
                )
                if (folder / "model.h5").exists() and not (report / "model.h5").exists():
                    lines.append("This method keeps no model: model.h5 is an earlier run's.")
                summary = (report / SUMMARY).read_text(encoding="utf-8")
                summaries.append("\n".join([*lines, f"{summary}Report: {folder / 'report.html'}"]))
        return summaries

    def save_labels(self) -> None:
        if self._typed:
            self._typed.save()

    def _run(self, config: Mapping[str, Any], method: str, with_typed: bool = True) -> Run:
        key = config.get("images", config["dataset"])
        if key not in self._sources:
            self._sources[key] = read_source(config, with_typed)
        run = Run(self.jobs, self._shards, self._sources[key], method, config)
        self._scratch = max(self._scratch, run.scratch_bytes)
        return run

    def _all(self) -> File:
        runs = [self._run(self.config, method) for method in self.config["method"]]
        source = runs[0].source
        assert source.typed
        self._typed, name = source.typed, source.typed.name
        new = source.new if source.new.pictures or source.new.skipped else None
        arguments = {
            "config": self.config,
            "title": source.dataset.title if source.dataset else source.title,
            "notes": source.catalog.notes,
            "built_in": source.dataset is not None,
            "runs": [runs[0].plan(True, new), *(run.plan(False) for run in runs[1:])],
            "new": new and [[p.name for p in new.pictures], new.digests, new.skipped],
        }
        labels = {"home": str(home_of(name)), "root": source.root}
        return self._publish("report", arguments, RESULTS / name, source.origin, **labels)

    def _paper(self) -> File:
        ignored = ("images", "group", "predict", "labeled_per_class")
        base = {key: value for key, value in self.config.items() if key not in ignored}
        runs = []

        def add(dataset: str, labeled: int, *methods: str, descriptor: str = "sift") -> None:
            config = base | {"labels": [], "controls": [], "descriptor": descriptor}
            config |= {"dataset": dataset, "labeled_per_class": labeled}
            for method in methods:
                shown = descriptor == "sift" and method in ("paper", "enhanced")
                details = shown and (dataset, labeled) in (("scene15", 100), ("cpascal", 30))
                runs.append(self._run(config, method, False).plan(details) | {"row": labeled})

        add("scene15", 100, "paper", "enhanced", *FOREST_BASELINES, *SCENE_BASELINES)
        add("scene15", 10, "paper", "enhanced", *FOREST_BASELINES)
        for labeled in CPASCAL_LABELS:
            add("cpascal", labeled, "paper", "enhanced")
        for labeled in (5, 30):
            add("cpascal", labeled, "label_spreading", "kspm")
        if extra_is_installed():
            for dataset, labeled in (
                ("scene15", 100),
                ("scene15", 10),
                ("cpascal", 30),
                ("cpascal", 5),
            ):
                add(dataset, labeled, "enhanced", *PROBES, descriptor="dinov2")
        return self._publish("paper", {"config": base, "runs": runs}, RESULTS / "paper", "paper")

    def _sweep(self) -> File:
        runs = []
        for size, step in SWEEP:
            config = {**self.config, "bin_sizes": [size], "steps": [step], "controls": []}
            run = self._run(config, config["method"][0])
            runs.append(run.plan(False) | {"logs": self._logs(run)})
        arguments = {"config": self.config, "runs": runs}
        return self._publish("sweep", arguments, RESULTS / "sweep", "sweep")

    def _logs(self, run: Run) -> list[str]:
        """The logs of a run's first trial, from its descriptors to its last evaluation."""
        first = run.plan(False)["trials"][0]
        waiting, keys = [first.get("baseline") or first["evaluations"][-1]], set()
        while waiting:
            if (key := Path(waiting.pop()[FILE]).stem) not in keys:
                keys.add(key)
                if key in self.jobs.specs:
                    waiting += [{FILE: name} for name in self.jobs.specs[key].inputs]
        return [str(self.jobs.cache / "logs" / f"{key}.log") for key in sorted(keys)]

    def _publish(
        self, stage: str, arguments: dict[str, Any], folder: Path, origin: str, **labels: str
    ) -> File:
        n_images = sum(len(source.catalog.pictures) for source in self._sources.values())
        report = self.jobs.add(stage, Size(n_images), arguments)
        where = {"report": report, "folder": str(folder), "origin": origin, **labels}
        marker = self.jobs.add("publish", Size(), where)
        if not _is_published(self.jobs.path(report), folder):
            self.jobs.path(marker).unlink(missing_ok=True)
        self._published.append((self.jobs.path(report).absolute(), folder.absolute()))
        return marker

    def _check_disk(self) -> None:
        if not self._shards.bytes_to_write:
            return
        needed = self._shards.bytes_to_write + self._scratch
        free = shutil.disk_usage(self.jobs.cache).free
        if needed > free:
            raise InputError(
                f"The descriptors need about {needed / 1e9:.2f} GB, and {self.jobs.cache} has "
                f"{free / 1e9:.2f} GB free. Free some space (the target `clean` may help), set "
                "'cache_dir' to a larger disk, or use method=fast."
            )


def _is_published(report: Path, folder: Path) -> bool:
    stamp = read_stamp(folder)
    if stamp is None or stamp.report != report.name:
        return False
    files = {folder / name: size for name, size in stamp.files.items()}
    return all(path.is_file() and path.stat().st_size == size for path, size in files.items())
