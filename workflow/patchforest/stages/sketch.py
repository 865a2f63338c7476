"""Sketch every picture."""

import numpy as np

from patchforest.data.manifest import Catalog
from patchforest.features.store import Store
from patchforest.method.sketch import Sketch, sketch_vectors


def run(pictures: Catalog, store: Store) -> Sketch:
    reasons = {d: store.reasons[d] for d in pictures.digests if d in store.reasons}
    digests = sorted(set(pictures.digests) - reasons.keys())
    if len(digests) < 2:
        return Sketch(digests, np.ones((len(digests), 1), np.float32), reasons)
    return Sketch(digests, sketch_vectors(store.images(digests), store.description), reasons)
