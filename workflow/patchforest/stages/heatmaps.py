"""Draw heat maps over a few images: one or more of each class."""

import json
from collections import Counter
from pathlib import Path

from patchforest import records
from patchforest.data.reading import Reading
from patchforest.data.split import Entry, Split
from patchforest.data.tables import write_csv
from patchforest.features.store import Store
from patchforest.files import atomic
from patchforest.model import load_model
from patchforest.outcomes import Survey
from patchforest.report.pictures import overlay, viewed
from patchforest.topics.heatmap import heatmap

COUNT = 24
EDGE = 320  # px


def run(out: Path, survey: Path, split: Path, model: Path, shards: list[Path]) -> None:
    store, delivered = Store(shards), load_model(model)
    entries = records.load(survey, Survey).entries
    sides = records.load(split, Split)
    turns: Counter[str | None] = Counter()
    ranked: list[tuple[int, int, Entry]] = []
    for i in [*sides.test, *sides.train]:  # images that the model has not seen come first
        turns[entries[i].label] += 1
        ranked.append((turns[entries[i].label], len(ranked), entries[i]))
    index = []
    with atomic(out) as folder:
        folder.mkdir()
        for number, (_, _, entry) in enumerate(sorted(ranked)[:COUNT]):
            patches = store.patches(entry.digest)
            predicted = delivered.classes[delivered.probabilities(patches).argmax()]
            shown = entry.label if entry.label in delivered.classes else predicted
            heat = heatmap(
                delivered.forest, delivered.topics, patches, delivered.classes.index(shown)
            )
            pixels = viewed(entry.picture, Reading.of(delivered.settings), EDGE, 160**2)
            file = f"{number:02}.jpg"
            overlay(pixels, heat).save(folder / file, quality=85)
            index.append([file, entry.picture.name, shown, predicted])
        write_csv(folder / "index.csv", ["file", "path", "class", "predicted"], index)
        (folder / "index.json").write_text(json.dumps(index))
