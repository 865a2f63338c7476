"""Each class's recall against its false alarms."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.metrics import roc_curve

from patchforest.report.metrics import Tested


@dataclass(frozen=True)
class Tradeoff:
    """In percent. A named class is caught by any named class, and its alarms are the others'."""

    name: str
    asked: float | None  # its `min_recall`
    recall: float
    false_alarms: float
    curve: str  # the ROC curve, as "false alarms,recall" pairs

    def __str__(self) -> str:
        return (
            f"min_recall for {self.name} is {self.asked:g}%: of the held-out pictures, "
            f"{self.recall:.1f}% were caught, with {self.false_alarms:.1f}% false alarms."
        )


def tradeoffs(
    tested: Tested, classes: Sequence[str], min_recall: Mapping[str, float] | None
) -> list[Tradeoff]:
    """For each class that was tested, the named ones first."""
    asked, p, found = min_recall or {}, tested.probabilities.astype(float), []
    for label, name in enumerate(classes):
        catching = np.isin(classes, list(asked) if name in asked else [name])
        own, others = tested.truth == label, ~catching[tested.truth]
        if own.any() and others.any():
            margin = p[:, catching].max(axis=1) / np.maximum(p[:, ~catching].max(axis=1), 1e-30)
            curve = 100 * np.c_[roc_curve(own[own | others], margin[own | others])[:2]]
            points = " ".join(dict.fromkeys(f"{x:.0f},{y:.0f}" for x, y in curve))
            flagged = 100 * catching[p.argmax(axis=1)]
            rates = float(flagged[own].mean()), float(flagged[others].mean())
            found.append(Tradeoff(name, asked.get(name), *rates, points))
    return sorted(found, key=lambda tradeoff: tradeoff.asked is None)
