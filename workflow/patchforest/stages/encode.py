"""Count the training images' codewords."""

from pathlib import Path

from patchforest import records
from patchforest.forest.codebook import encode
from patchforest.forest.sample import Sample
from patchforest.forest.trees import Forest
from patchforest.stages.files import training


def run(out: Path, split: Path, sample: Path, forest: Path, shards: list[Path]) -> None:
    _, images = training(split, shards)
    records.save(out, encode(records.load(forest, Forest), images, records.load(sample, Sample)))
