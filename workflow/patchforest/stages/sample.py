"""Draw the patches that forests are grown on."""

from pathlib import Path

from patchforest import records
from patchforest.forest.sample import draw_sample
from patchforest.stages.files import training


def run(out: Path, split: Path, n_patches: int, seed: int, shards: list[Path]) -> None:
    train, images = training(split, shards)
    records.save(out, draw_sample(images, train.labels, n_patches, seed))
