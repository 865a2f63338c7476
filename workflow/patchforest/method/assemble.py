"""One iteration's parts, and putting them together as a model."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from patchforest.core.arrays import UNLABELED, Floats, Ints
from patchforest.data.split import Split
from patchforest.method.classify.calibrate import equal_error_thresholds
from patchforest.method.classify.operating import fit_operating_point
from patchforest.method.classify.readout import FittedReadout
from patchforest.method.evidence.scale import mean_area
from patchforest.method.forest.trees import Forest
from patchforest.method.model import Model
from patchforest.method.topics.classes import FittedTopics, SoftLabels, class_probabilities
from patchforest.settings.describing import Description

_TELLING = 0.9  # a ROC area above which the detector is never set aside
_FEWER_ERRORS = 3  # times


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
        broad = description.dinov2 is None and self._is_broad(p, labels)
        wanted = np.array([(min_recall or {}).get(name, 0) for name in split.classes], float)
        if 0 < np.count_nonzero(wanted) < len(wanted):  # a fold may lack a class
            point = fit_operating_point(p, labels, wanted)
            p = point.applied(p, np.zeros(len(p), bool))
        thresholds = equal_error_thresholds(p, labels)
        parts = self.forest, self.topics.topics, self.readout.readout if self.readout else None
        return Model(split.classes, description, self.number, *parts, thresholds, point, broad)

    def _is_broad(self, held_out: Floats, labels: Ints) -> bool:
        """Whether whole images tell the classes far better than their strongest patches do.

        The evidence is then a texture that no single site shows, and the topics map it better.
        """
        detector = self.readout.readout.pooling.detector if self.readout else None
        if not detector or detector.area > _TELLING:
            return False
        return _FEWER_ERRORS * (1 - mean_area(held_out, labels)) < 1 - detector.area
