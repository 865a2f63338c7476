"""One iteration's parts, and putting them together as a model."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from patchforest.core.arrays import UNLABELED, Floats
from patchforest.data.split import Split
from patchforest.method.classify.calibrate import equal_error_thresholds
from patchforest.method.classify.operating import fit_operating_point
from patchforest.method.classify.readout import FittedReadout
from patchforest.method.forest.trees import Forest
from patchforest.method.model import Model
from patchforest.method.topics.classes import FittedTopics, SoftLabels, class_probabilities
from patchforest.settings.describing import Description


@dataclass(frozen=True)
class Iteration:
    number: int
    forest: Forest
    readout: FittedReadout | None
    topics: FittedTopics
    soft_labels: SoftLabels | None = None

    @property
    def training_probabilities(self) -> Floats:
        """p(c|d) of the training images: with a read-out, each without its own label."""
        if self.readout:
            return self.readout.opinions.held_out
        return class_probabilities(self.topics.p_z_given_d, self.topics.topics.of_class)

    def model(
        self, split: Split, description: Description, min_recall: Mapping[str, float] | None
    ) -> Model:
        labeled, point = split.labels != UNLABELED, None
        p, labels = self.training_probabilities[labeled], split.labels[labeled]
        wanted = np.array([(min_recall or {}).get(name, 0) for name in split.classes], float)
        if 0 < np.count_nonzero(wanted) < len(wanted):  # a fold may lack a class
            point = fit_operating_point(p, labels, wanted)
            p = point.applied(p, np.zeros(len(p), bool))
        thresholds = equal_error_thresholds(p, labels)
        parts = self.forest, self.topics.topics, self.readout.readout if self.readout else None
        return Model(split.classes, description, self.number, *parts, thresholds, point)
