"""Putting one iteration's parts together as a model."""

from collections.abc import Mapping
from typing import Any

from patchforest.arrays import UNLABELED, Floats, Ints
from patchforest.classify.calibrate import equal_error_thresholds
from patchforest.classify.readout import FittedReadout
from patchforest.forest.trees import Forest
from patchforest.model import Model
from patchforest.topics.classes import FittedTopics, class_probabilities


def training_probabilities(fitted: FittedTopics, readout: FittedReadout | None) -> Floats:
    """p(c|d) of the training images: with a read-out, each without its own label."""
    if readout:
        return readout.verdicts.held_out
    return class_probabilities(fitted.p_z_given_d, fitted.topics.of_class)


def assemble(
    classes: list[Any],
    labels: Ints,
    describing: Mapping[str, Any],
    iteration: int,
    forest: Forest,
    fitted: FittedTopics,
    readout: FittedReadout | None,
) -> Model:
    p_c_given_d = training_probabilities(fitted, readout)
    labeled = labels != UNLABELED
    thresholds = equal_error_thresholds(p_c_given_d[labeled], labels[labeled])
    linear = readout.readout if readout else None
    return Model(classes, dict(describing), iteration, forest, fitted.topics, linear, thresholds)
