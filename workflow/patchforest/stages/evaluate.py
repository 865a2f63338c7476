"""Classify the test images with one iteration's model, and score its heat maps."""

import numpy as np
from PIL import Image

from patchforest.core import parallel
from patchforest.data.split import Split
from patchforest.features.store import Store
from patchforest.method.assemble import Iteration
from patchforest.method.topics.heatmap import centred_blob, heatmap, localisation_auc
from patchforest.report.outcomes import Evaluation, Survey


def run(survey: Survey, split: Split, store: Store, iteration: Iteration, masks: str) -> Evaluation:
    """`masks` is a digest of the masks, if there are any."""
    model, images = iteration.model(split, store.description), store.images(split.test_digests)
    localisation = None
    if masks:
        entries = survey.entries

        def localise(i: int) -> tuple[float, float]:
            entry = entries[split.test[i]]
            if not entry.picture.mask or entry.label not in model.classes:
                return np.nan, np.nan
            heat = heatmap(model.forest, model.topics, images[i], model.classes.index(entry.label))
            with Image.open(entry.picture.mask) as file:
                mask = np.asarray(file.convert("L"))
            return localisation_auc(heat, mask), localisation_auc(centred_blob(heat.shape), mask)

        localisation = np.reshape(list(parallel.each(localise, range(len(images)))), (-1, 2))
    answers = model.answer(images)
    return Evaluation(answers.probabilities, model.thresholds, localisation, answers.unfamiliar)
