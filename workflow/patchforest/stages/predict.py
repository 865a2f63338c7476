"""Classify further images with the delivered model."""

from patchforest.data.manifest import Catalog
from patchforest.features.store import Store
from patchforest.method.model import Model
from patchforest.report.outcomes import Prediction


def run(model: Model, store: Store, new: Catalog) -> Prediction:
    usable = [digest for digest in dict.fromkeys(new.digests) if digest not in store.reasons]
    answers = model.answer(store.images(usable))
    return Prediction(usable, answers.probabilities, store.reasons, answers.unfamiliar)
