"""One iteration's parts, and putting them together as a model."""

from dataclasses import dataclass

from patchforest.core.arrays import UNLABELED, Floats
from patchforest.data.split import Split
from patchforest.method.classify.calibrate import equal_error_thresholds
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

    def model(self, split: Split, description: Description) -> Model:
        labeled = split.labels != UNLABELED
        thresholds = equal_error_thresholds(
            self.training_probabilities[labeled], split.labels[labeled]
        )
        parts = self.forest, self.topics.topics, self.readout.readout if self.readout else None
        return Model(split.classes, description, self.number, *parts, thresholds)
