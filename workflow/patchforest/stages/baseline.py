"""Fit a baseline, and classify with it. It keeps no model."""

from patchforest.baselines import fit_baseline
from patchforest.core.arrays import UNLABELED
from patchforest.data.manifest import Catalog
from patchforest.data.split import Split
from patchforest.features.store import Store
from patchforest.method.classify.calibrate import equal_error_thresholds
from patchforest.report.outcomes import BaselineResult, Evaluation, Prediction, Review
from patchforest.settings.stages import BaselineSettings


def run(
    split: Split, store: Store, new: Catalog, settings: BaselineSettings, seed: int
) -> BaselineResult:
    """`new` are further images to classify."""
    usable = [digest for digest in dict.fromkeys(new.digests) if digest not in store.reasons]
    images = store.images(split.train_digests)
    fitted = fit_baseline(images, split.labels, split.groups, settings, seed)
    labeled = split.labels != UNLABELED
    thresholds = equal_error_thresholds(fitted.training[labeled], split.labels[labeled])
    return BaselineResult(
        Evaluation(fitted.classify(store.images(split.test_digests)), thresholds, None),
        Review(fitted.training, fitted.training),
        Prediction(usable, fitted.classify(store.images(usable)), store.reasons),
    )
