"""Scores of test images, in percent. A class without test images takes no part in a mean."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.metrics import accuracy_score, confusion_matrix, recall_score, roc_auc_score

from patchforest.core.arrays import Bools, Floats, Ints, one_hot
from patchforest.report.localisation import FIGURES

METRICS = ("top1", "threshold_recall", "threshold_balanced", "auc", "localisation_auc")
EXTRAS = (*FIGURES[1:], "calibration_error")  # not in the tables of the paper
CALIBRATION_BINS = 15


@dataclass(frozen=True)
class Tested:
    entries: Ints  # (images,) positions in the survey
    truth: Ints  # (images,)
    probabilities: Floats  # (images, classes)
    passed: Bools  # (images, classes): above the class's threshold
    localisation: Floats  # (images, FIGURES); NaN without a mask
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
        classes = np.arange(self.probabilities.shape[1])
        return confusion_matrix(self.truth, self.probabilities.argmax(axis=1), labels=classes)


def measure(tested: Tested) -> dict[str, float]:
    """The `METRICS` and the `EXTRAS`."""
    present, members = np.unique(tested.truth), one_hot(tested.truth, tested.passed.shape[1]) > 0
    recall, specificity = (
        recall_score(truth, passed, labels=present, average="macro", zero_division=1)
        for truth, passed in ((members, tested.passed), (~members, ~tested.passed))
    )
    own = members[:, present], tested.probabilities[:, present]
    values = {
        "threshold_recall": recall,
        "threshold_balanced": (recall + specificity) / 2,
        "auc": roc_auc_score(*own) if len(present) > 1 else np.nan,
        **dict(zip(FIGURES, pd.DataFrame(tested.localisation).mean(), strict=True)),
        "calibration_error": calibration_error(tested.probabilities, tested.truth),
    }
    return {"top1": top1(tested)} | {name: 100 * float(value) for name, value in values.items()}


def top1(tested: Tested) -> float:
    predicted = tested.probabilities.argmax(axis=1)
    return 100 * float(accuracy_score(tested.truth, predicted, sample_weight=tested.weights))


def calibration_error(probabilities: Floats, truth: Ints) -> float:
    """The expected gap between confidence and accuracy, over bins of equal width."""
    confidence, right = probabilities.max(axis=1), probabilities.argmax(axis=1) == truth
    bins = np.minimum(confidence * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(truth))
