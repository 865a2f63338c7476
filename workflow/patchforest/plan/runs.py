"""The DAG of one method on one set of pictures: which job reads what, and under which settings."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from patchforest.config import LOOP_METHODS, Settings, resolve
from patchforest.data.reading import Reading
from patchforest.errors import InputError
from patchforest.plan.costs import Size, scratch_bytes
from patchforest.plan.digests import Catalog
from patchforest.plan.jobs import Jobs, digest_of
from patchforest.plan.reading import reading_of
from patchforest.plan.shards import Described, Shards
from patchforest.plan.sources import Source
from patchforest.plan.spec import File

MAX_CLASSES = 1000  # each takes about 6 MB in the largest job
MAX_BASELINE_IMAGES = 10_000  # their kernel matrices are quadratic
FEW_LABELS = 300  # groups; below this, one fold is too few for a score, and all five are held out
# A stage is given only the settings listed here, so it cannot depend on one that is not in its key.
SAMPLE = ("n_patches", "readout", "colour")
FOREST = ("n_trees", "n_leaves", "split_rows")
TOPICS = ("n_topics", "plsa_steps")
READOUT = (
    *("pooled_trees", "pooled_leaves", "n_components", "colour", "symmetry"),
    *(f"{block}_weight" for block in ("residual", "grid", "variance", "count", "colour", "whole")),
    *("object_emphasis", "tune_weights", "penalty", "block_size"),
)
BASELINE = ("method", "n_codewords", "pyramid_levels", "n_patches", *FOREST, *READOUT)


@dataclass(frozen=True)
class Trial:
    """One split, trained with one seed."""

    seed: int
    by: str  # "class", "fold" or "given", as the stage `split` reads them
    number: int | None
    labeled_per_class: int | None
    labeled_alone: bool = False


class Run:
    def __init__(
        self, jobs: Jobs, shards: Shards, source: Source, method: str, config: Mapping[str, Any]
    ) -> None:
        self.jobs, self.source, self.config = jobs, source, config
        self.settings = resolve(method, config)
        self.settings |= vars(reading_of(source.catalog, Reading.of(self.settings), jobs.cache))
        self._shards = shards
        self.described = shards.describe(source.catalog, self.settings)
        pictures = source.catalog.pictures
        self._labeled = Counter(p.known_label for p in pictures if p.known_label)
        self.scored, self.delivered = self._trials()
        self._train_size, self._test_size = self._sizes()
        if method not in LOOP_METHODS and self._train_size.images > MAX_BASELINE_IMAGES:
            raise InputError(
                f"method={method} is limited to {MAX_BASELINE_IMAGES:,} training images, and there "
                f"are {self._train_size.images:,}. Set 'train_per_class'."
            )
        if len(self._labeled) > MAX_CLASSES:
            raise InputError(
                f"There are {len(self._labeled):,} classes, past the limit of {MAX_CLASSES:,}. "
                "Check that the labels are classes, and not names of single pictures."
            )
        self.scratch_bytes = scratch_bytes(self.settings, self._train_size.images)
        listed = {"rows": [p.row for p in pictures], "digests": source.catalog.digests}
        listed["skipped"] = source.catalog.skipped
        self.survey = self._reading("survey", Size(len(pictures)), listed)

    def plan(self, details: bool, new: Catalog | None = None) -> dict[str, Any]:
        """Plan the jobs, and give the files for a report, with the delivered model's `details`."""
        result: dict[str, Any] = {
            "dataset": self.source.title,
            "settings": self.settings,
            "labeled": self.delivered.labeled_per_class or self._per_class or "all",
            "survey": self.survey,
            "trials": [self._score(trial, self.settings) for trial in self.scored],
            "controls": {},
            "details": self._details(new) if details else None,
        }
        if self.settings["method"] in LOOP_METHODS:
            result["controls"] = self._controls()
            # With folds, the model trained on everything decides which iteration is final.
            for trial, planned in zip(self.scored, result["trials"], strict=True):
                planned["model"] = self._model(self.delivered if trial.by == "fold" else trial)
        return result

    def _trials(self) -> tuple[list[Trial], Trial]:
        config, dataset = self.config, self.source.dataset
        labeled, seeds = config.get("labeled_per_class"), config["seeds"]
        self._per_class = config.get("train_per_class") or getattr(dataset, "train_per_class", None)
        if labeled and self._per_class and labeled >= self._per_class:
            labeled = None
        if any(picture.split == "test" for picture in self.source.catalog.pictures):
            trials = [Trial(seed, "given", self._per_class, labeled) for seed in seeds]
        elif dataset or self._per_class:
            trials = [Trial(seed, "class", self._per_class, labeled) for seed in seeds]
        else:
            known = {p.group or p.path for p in self.source.catalog.pictures if p.given or p.label}
            folds = range(config.get("folds", 5 if len(known) < FEW_LABELS else 1))
            trials = [Trial(seed, "fold", fold, labeled) for seed in seeds for fold in folds]
            return trials, Trial(seeds[0], "given", None, labeled)
        return trials, trials[0]

    def _sizes(self) -> tuple[Size, Size]:
        pictures = self.source.catalog.pictures
        if self.delivered.by == "class":
            test = sum(max(n - (self._per_class or n // 2), 0) for n in self._labeled.values())
        else:
            test = sum(picture.split == "test" for picture in pictures)
        counts = len(pictures) - test, test or self._labeled.total() // 5
        train, tested = (Size(n, len(self._labeled), self.settings) for n in counts)
        return train, tested

    def _reading(
        self, stage: str, size: Size, arguments: dict[str, Any], *more: Described, rule: str = ""
    ) -> File:
        """A job that reads descriptors."""
        shards = [shard for described in (self.described, *more) for shard in described.shards]
        unkeyed, salt = {"shards": shards}, self.described.kind
        return self.jobs.add(stage, size, arguments, rule=rule, unkeyed=unkeyed, salt=salt)

    def _split(self, trial: Trial) -> File:
        size = Size(len(self.source.catalog.pictures))
        return self.jobs.add("split", size, {"survey": self.survey, **vars(trial)})

    def _loop(self, trial: Trial, settings: Settings) -> list[dict[str, Any]]:
        """The feedback loop. Each iteration's parts are what a model is assembled from."""
        size, split, seed = self._train_size, {"split": self._split(trial)}, {"seed": trial.seed}

        def chosen(keys: tuple[str, ...]) -> dict[str, Any]:
            return {"settings": {key: settings[key] for key in keys}}

        def step(stage: str, arguments: dict[str, Any], reads_images: bool = False) -> File:
            plan: Any = self._reading if reads_images else self.jobs.add
            return plan(stage, size, arguments, rule=f"{stage}_{i}")

        sampled = split | {"sample": self._reading("sample", size, split | seed | chosen(SAMPLE))}
        soft = readout = topics = None
        iterations = []
        for i in range(settings["iterations"] + 1):
            taught = {"soft_labels": soft if settings["patch_feedback"] else None}
            forest = step("forest", sampled | seed | taught | {"iteration": i} | chosen(FOREST))
            grown = sampled | {"forest": forest}
            encoded = {"encoding": step("encode", grown, True)}
            if settings["readout"]:
                earlier = taught | {"previous": readout}
                readout = step("readout", grown | earlier | chosen(READOUT), True)
            before = {"readout": readout, "previous": topics, "soft_labels": soft}
            topics = step("plsa", split | seed | encoded | before | chosen(TOPICS))
            soft = step("soft_labels", encoded | {"topics": topics, "previous": soft})
            parts = {"forest": forest, "readout": readout, "topics": topics, "soft_labels": soft}
            iterations.append(parts | {"iteration": i})
        return iterations

    def _model(self, trial: Trial) -> File:
        arguments = {"split": self._split(trial), "iterations": self._loop(trial, self.settings)}
        tolerance = {"tolerance": self.settings["tolerance"]}
        return self._reading("model", self._train_size, arguments | tolerance)

    def _baseline(self, trial: Trial, new: Catalog | None = None) -> File:
        settings = {key: self.settings[key] for key in BASELINE}
        arguments = {"split": self._split(trial), "settings": settings, "seed": trial.seed}
        arguments["digests"] = sorted(set(new.digests)) if new else []
        more = [self._shards.describe(new, self.settings)] if new else []
        return self._reading("baseline", self._train_size, arguments, *more)

    def _score(self, trial: Trial, settings: Settings, last_only: bool = False) -> dict[str, Any]:
        planned: dict[str, Any] = {"seed": trial.seed, "split": self._split(trial)}
        if settings["method"] not in LOOP_METHODS:
            return planned | {"baseline": self._baseline(trial)}
        masks = digest_of(self.source.catalog.masks) if self.source.catalog.masks else None
        common = {"survey": self.survey, "split": planned["split"]}
        planned["evaluations"] = [
            self._reading(
                "evaluate",
                self._test_size,
                common | {"parts": parts | {"soft_labels": None}, "masks": masks},
                rule=f"evaluate_{parts['iteration']}",
            )
            for parts in self._loop(trial, settings)[-1 if last_only else 0 :]
        ]
        return planned

    def _controls(self) -> dict[str, list[dict[str, Any]]]:
        controls = {}
        n_unlabeled = len(self.source.catalog.pictures) - self._labeled.total()
        hidden = self.delivered.labeled_per_class
        if "labeled_alone" in self.config["controls"] and (n_unlabeled or hidden):
            alone = [replace(trial, labeled_alone=True) for trial in self.scored]
            controls["labeled_alone"] = [self._score(t, self.settings, True) for t in alone]
        if "reseeded" in self.config["controls"]:
            settings = self.settings | {"patch_feedback": False}
            controls["reseeded"] = [self._score(t, settings, True) for t in self.scored]
        return controls

    def _details(self, new: Catalog | None) -> dict[str, Any]:
        trial, size = self.delivered, self._train_size
        split = {"split": self._split(trial)}
        if self.settings["method"] not in LOOP_METHODS:
            return split | {"baseline": self._baseline(trial, new)}
        details = split | {"model": self._model(trial)}
        iterations = self._loop(trial, self.settings)
        prediction = None
        if new:
            prediction = self._reading(
                "predict",
                replace(size, images=len(new.digests)),
                {"model": details["model"], "digests": sorted(set(new.digests))},
                self._shards.describe(new, self.settings),
            )
        return details | {
            "judgement": self._reading("judge", size, details | {"iterations": iterations}),
            "heatmaps": self._reading("heatmaps", size, details | {"survey": self.survey}),
            "prediction": prediction,
        }
