"""Scores of test images, in percent. A class without test images takes no part in a mean."""

from dataclasses import dataclass

import numpy as np

from patchforest.arrays import Bools, Floats, Ints, one_hot, roc_area

METRICS = ("top1", "threshold_recall", "threshold_balanced", "auc", "localisation_auc")
CALIBRATION_BINS = 15


@dataclass(frozen=True)
class Tested:
    entries: Ints  # (images,) positions in the survey
    truth: Ints  # (images,)
    probabilities: Floats  # (images, classes)
    passed: Bools  # (images, classes): above the class's threshold
    localisation: Floats  # (images, 2): heat map and centred blob; NaN without a mask
    groups: Ints  # (images,) numbered alike for every seed
    taught: Ints  # positions in the survey of the labels trained on, once for each fold that did

    @property
    def right(self) -> Bools:
        return self.probabilities.argmax(axis=1) == self.truth

    @property
    def weights(self) -> Floats:
        """(images,) each one's share of a mean over classes."""
        sizes = np.bincount(self.truth)
        return 1 / (sizes[self.truth] * np.count_nonzero(sizes))

    @property
    def confusion(self) -> Ints:
        """(true class, predicted class)."""
        n = self.probabilities.shape[1]
        pairs = self.truth * n + self.probabilities.argmax(axis=1)
        return np.bincount(pairs, minlength=n * n).reshape(n, n)


def measure(tested: Tested) -> dict[str, float]:
    """The `METRICS`, and `blob_auc` and `calibration_error`."""
    members = one_hot(tested.truth, tested.probabilities.shape[1]) > 0
    present = members.any(axis=0)
    sizes, others = members.sum(axis=0)[present], (~members).sum(axis=0)[present]
    recall = (tested.passed & members).sum(axis=0)[present] / sizes
    specificity = 1 - (tested.passed & ~members).sum(axis=0)[present] / np.maximum(others, 1)
    columns = zip(tested.probabilities.T[present], members.T[present], strict=True)
    values = {
        "threshold_recall": recall.mean(),
        "threshold_balanced": (recall + specificity).mean() / 2,
        "auc": _mean(np.array([roc_area(p[member], p[~member]) for p, member in columns])),
        "localisation_auc": _mean(tested.localisation[:, 0]),
        "blob_auc": _mean(tested.localisation[:, 1]),
        "calibration_error": calibration_error(tested.probabilities, tested.truth),
    }
    return {"top1": top1(tested)} | {name: 100 * float(value) for name, value in values.items()}


def top1(tested: Tested) -> float:
    return 100 * float(tested.weights @ tested.right)


def calibration_error(probabilities: Floats, truth: Ints) -> float:
    """The expected gap between confidence and accuracy, over bins of equal width."""
    confidence, right = probabilities.max(axis=1), probabilities.argmax(axis=1) == truth
    bins = np.minimum(confidence * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(truth))


def _mean(values: Floats) -> float:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else np.nan
