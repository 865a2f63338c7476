"""Say what the delivered model makes of its own training images."""

from pathlib import Path
from typing import Any

import numpy as np

from patchforest import records
from patchforest.arrays import UNLABELED
from patchforest.assemble import training_probabilities
from patchforest.classify.readout import FittedReadout
from patchforest.features.patches import Subset
from patchforest.model import load_model
from patchforest.outcomes import Judgement
from patchforest.stages.files import maybe, training
from patchforest.topics.classes import FittedTopics


def run(
    out: Path, split: Path, model: Path, iterations: list[dict[str, Any]], shards: list[Path]
) -> None:
    train, images = training(split, shards)
    delivered = load_model(model)
    parts = iterations[delivered.iteration]
    readout = maybe(parts["readout"], FittedReadout)
    probabilities = training_probabilities(records.load(parts["topics"], FittedTopics), readout)
    unlabeled = np.flatnonzero(train.labels == UNLABELED)
    temperature = readout.verdicts.pool_temperature if readout else None
    probabilities[unlabeled] = delivered.classify(Subset(images, unlabeled), temperature)
    evidence = readout.verdicts.evidence if readout else probabilities
    need = readout.verdicts.need if readout else -probabilities.max(axis=1)
    records.save(out, Judgement(probabilities, evidence, need))
