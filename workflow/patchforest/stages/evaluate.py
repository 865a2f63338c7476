"""Classify the test images with one iteration's model, and score its heat maps."""

from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from patchforest import parallel, records
from patchforest.data.split import Split
from patchforest.features.store import Store
from patchforest.outcomes import Evaluation, Survey
from patchforest.stages.model import model_of
from patchforest.topics.heatmap import centred_blob, heatmap, localisation_auc


def run(
    out: Path,
    survey: Path,
    split: Path,
    parts: dict[str, Any],
    masks: str | None,
    shards: list[Path],
) -> None:
    """`masks` is a digest of the masks, if there are any."""
    store, sides = Store(shards), records.load(split, Split)
    model, images = model_of(parts, sides, store), store.images(sides.test_digests)
    localisation = None
    if masks:
        entries = records.load(survey, Survey).entries

        def localise(i: int) -> tuple[float, float]:
            entry = entries[sides.test[i]]
            if not entry.picture.mask or entry.label not in model.classes:
                return np.nan, np.nan
            heat = heatmap(model.forest, model.topics, images[i], model.classes.index(entry.label))
            with Image.open(entry.picture.mask) as file:
                mask = np.asarray(file.convert("L"))
            return localisation_auc(heat, mask), localisation_auc(centred_blob(heat.shape), mask)

        localisation = np.reshape(list(parallel.each(localise, range(len(images)))), (-1, 2))
    records.save(out, Evaluation(model.classify(images), model.thresholds, localisation))
