"""Draw heat maps over a few images: one or more of each class."""

import json
from collections import Counter
from pathlib import Path

from patchforest import records
from patchforest.arrays import UNLABELED
from patchforest.data.images import read_image
from patchforest.data.split import Entry, Split
from patchforest.data.tables import write_csv
from patchforest.features.store import Store
from patchforest.files import atomic
from patchforest.model import load_model
from patchforest.outcomes import Survey
from patchforest.report.pictures import overlay
from patchforest.topics.heatmap import heatmap

COLUMNS = ("file", "path", "class", "predicted", "split")
COUNT = 24
EDGE = 320  # px


def run(out: Path, survey: Path, split: Path, model: Path, shards: list[Path]) -> None:
    store, delivered = Store(shards), load_model(model)
    entries = records.load(survey, Survey).entries
    sides = records.load(split, Split)
    roles = dict.fromkeys(sides.test, "test")  # images that the model has not seen come first
    for i, label in zip(sides.train, sides.labels, strict=True):
        roles[i] = "unlabeled" if label == UNLABELED else "labeled"
    turns: Counter[str | None] = Counter()
    ranked: list[tuple[int, int, Entry, str]] = []
    for i, role in roles.items():
        turns[entries[i].label] += 1
        ranked.append((turns[entries[i].label], len(ranked), entries[i], role))
    index = []
    with atomic(out) as folder:
        folder.mkdir()
        for number, (_, _, entry, role) in enumerate(sorted(ranked)[:COUNT]):
            patches = store.patches(entry.digest)
            predicted = delivered.classes[delivered.probabilities(patches).argmax()]
            shown = entry.label if entry.label in delivered.classes else predicted
            heat = heatmap(
                delivered.forest, delivered.topics, patches, delivered.classes.index(shown)
            )
            pixels = read_image(
                entry.picture.path, entry.picture.box, max_edge=EDGE, min_area=160**2
            )
            file = f"{number:02}.jpg"
            overlay(pixels, heat).save(folder / file, quality=85)
            # A class that was fitted to the picture's own label is no prediction.
            said = None if role == "labeled" else predicted
            index.append([file, entry.picture.name, shown, said, role])
        write_csv(folder / "index.csv", COLUMNS, index)
        rows = [dict(zip(COLUMNS, row, strict=True)) for row in index]
        (folder / "index.json").write_text(json.dumps(rows))
