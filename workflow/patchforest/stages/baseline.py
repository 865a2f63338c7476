"""Fit a baseline, and classify with it. It keeps no model."""

from pathlib import Path
from typing import Any

from patchforest import records
from patchforest.arrays import UNLABELED
from patchforest.baselines import fit_baseline
from patchforest.classify.calibrate import equal_error_thresholds
from patchforest.data.split import Split
from patchforest.features.store import Store
from patchforest.outcomes import BaselineResult, Evaluation, Judgement, Prediction


def run(
    out: Path,
    split: Path,
    digests: list[str],
    settings: dict[str, Any],
    seed: int,
    shards: list[Path],
) -> None:
    """`digests` are further images to classify."""
    store, sides = Store(shards), records.load(split, Split)
    new = [digest for digest in digests if digest not in store.reasons]
    images = store.images(sides.train_digests)
    fitted = fit_baseline(images, sides.labels, sides.groups, settings, seed)
    labeled = sides.labels != UNLABELED
    thresholds = equal_error_thresholds(fitted.training[labeled], sides.labels[labeled])
    result = BaselineResult(
        Evaluation(fitted.classify(store.images(sides.test_digests)), thresholds, None),
        Judgement(fitted.training, fitted.training, -fitted.training.max(axis=1)),
        Prediction(new, fitted.classify(store.images(new)), store.reasons),
    )
    records.save(out, result)
