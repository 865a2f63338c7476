"""Draw the patches that forests are grown on."""

from pathlib import Path
from typing import Any

from patchforest import records
from patchforest.classify.strays import screened_sample
from patchforest.stages.files import training


def run(out: Path, split: Path, settings: dict[str, Any], seed: int, shards: list[Path]) -> None:
    train, images = training(split, shards)
    records.save(out, screened_sample(images, train.labels, train.groups, settings, seed))
