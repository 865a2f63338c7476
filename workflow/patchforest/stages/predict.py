"""Classify further images with the delivered model."""

from pathlib import Path

from patchforest import records
from patchforest.features.store import Store
from patchforest.model import load_model
from patchforest.outcomes import Prediction


def run(out: Path, model: Path, digests: list[str], shards: list[Path]) -> None:
    store = Store(shards)
    usable = [digest for digest in digests if digest not in store.reasons]
    probabilities = load_model(model).classify(store.images(usable))
    records.save(out, Prediction(usable, probabilities, store.reasons))
