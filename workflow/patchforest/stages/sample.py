"""Draw the patches that forests are grown on."""

from patchforest.data.split import Split
from patchforest.features.store import Store
from patchforest.method.classify.strays import screened_sample
from patchforest.method.forest.sample import Sample
from patchforest.settings.stages import SampleSettings


def run(split: Split, store: Store, settings: SampleSettings, seed: int) -> Sample:
    images = store.images(split.train_digests)
    return screened_sample(images, split.labels, split.groups, settings, seed)
