"""What a run says of each picture, and the tables that hold it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from patchforest import records
from patchforest.arrays import UNLABELED, Floats, one_hot
from patchforest.data.manifest import Picture
from patchforest.data.split import Split
from patchforest.data.tables import write_csv
from patchforest.outcomes import BaselineResult, Judgement, Prediction
from patchforest.report.scores import Scores
from patchforest.report.stamp import DIGESTS

SUGGESTIONS = 500
_UNUSED = "left out by train_per_class, or so that its group lies on one side of the split only"


@dataclass(frozen=True)
class Verdict:
    picture: Picture
    split: str  # "test", "labeled", "unlabeled" or "new"
    label: str | None
    predicted: str
    confidence: float
    probabilities: Floats


class Delivery:
    def __init__(self, scores: Scores, new: Sequence[Any] | None) -> None:
        """`new` holds the names, digests and skipped files of the folder `predict`."""
        self._scores, details = scores, scores.run["details"]
        self.split = split = records.load(details["split"], Split)
        prediction: Prediction | None
        if "baseline" in details:
            result = records.load(details["baseline"], BaselineResult)
            judgement, prediction = result.judgement, result.prediction
        else:
            judgement = records.load(details["judgement"], Judgement)
            prediction = details["prediction"] and records.load(details["prediction"], Prediction)

        labeled = split.labels != UNLABELED
        wide = scores.widen(judgement.probabilities, split.classes)
        training = [
            self._verdict(i, "labeled" if known else "unlabeled", row)
            for i, known, row in zip(split.train, labeled, wide, strict=True)
        ]
        by_entry = dict(zip(split.train.tolist(), training, strict=True))
        if scores.tested:
            seed = next(iter(scores.tested))
            tested = scores.tested[seed][scores.final[seed]]
            for i, row in zip(tested.entries.tolist(), tested.probabilities, strict=True):
                by_entry[i] = self._verdict(i, "test", row)
        self.verdicts = sorted(by_entry.values(), key=lambda verdict: verdict.picture.name)
        self.skipped = [tuple(row) for row in scores.skipped]
        unused = (e for i, e in enumerate(scores.entries) if i not in by_entry)
        self.skipped += [(entry.picture.name, _UNUSED) for entry in unused]
        self._digests = {entry.picture.name: entry.digest for entry in scores.entries}
        if new and prediction:
            self._add_new(prediction, *new)
        self.skipped = sorted(set(self.skipped))

        own = one_hot(split.labels, len(split.classes)) > 0
        rival = np.where(own, -np.inf, judgement.evidence)
        doubt = np.where(labeled, rival.max(axis=1) - (judgement.evidence * own).sum(axis=1), 0)
        self.doubtful = []
        for i in np.argsort(-doubt, kind="stable")[: (doubt > 0).sum()]:
            other, v = rival[i].argmax(), training[i]
            confidence = float(judgement.probabilities[i, other])
            self.doubtful.append(
                Verdict(v.picture, v.split, v.label, split.classes[other], confidence, wide[i])
            )
        wanted = (i for i in np.argsort(-judgement.need, kind="stable") if not labeled[i])
        distinct = {split.train_digests[i]: training[i].picture for i in wanted}
        self.label_next = list(distinct.values())[:SUGGESTIONS]

    def _verdict(self, entry: int | Picture, split: str, probabilities: Floats) -> Verdict:
        picture = entry if isinstance(entry, Picture) else self._scores.entries[entry].picture
        label = picture.known_label if split in ("test", "labeled") else None
        predicted = self._scores.classes[probabilities.argmax()]
        return Verdict(picture, split, label, predicted, float(probabilities.max()), probabilities)

    def _add_new(
        self, prediction: Prediction, names: list[str], digests: list[str], skipped: list[Any]
    ) -> None:
        wide = self._scores.widen(prediction.probabilities, self.split.classes)
        rows = dict(zip(prediction.digests, wide, strict=True))
        self.skipped += map(tuple, skipped)
        self._digests |= zip(names, digests, strict=True)
        for name, digest in zip(names, digests, strict=True):
            if digest in rows:
                self.verdicts.append(self._verdict(Picture(name), "new", rows[digest]))
            else:
                self.skipped.append((name, prediction.reasons[digest]))

    def write(self, folder: Path) -> None:
        write_csv(
            folder / "predictions.csv",
            ["path", "split", "label", "predicted", "confidence"],
            ([v.picture.name, v.split, *_said(v)] for v in self.verdicts),
            marked="if accents",
        )
        write_csv(
            folder / "probabilities.csv",
            ["path", *self._scores.classes],
            (
                [v.picture.name, *v.probabilities.astype(float).round(4).tolist()]
                for v in self.verdicts
            ),
        )
        write_csv(
            folder / "doubtful.csv",
            ["path", "label", "predicted", "confidence"],
            ([v.picture.name, *_said(v)] for v in self.doubtful),
            marked="always",
        )
        write_csv(folder / "skipped.csv", ["path", "reason"], self.skipped, marked="if accents")
        suggestions = ([picture.name, None] for picture in self.label_next)
        write_csv(folder / "label_next.csv", ["path", "label"], suggestions, marked="always")
        (folder / DIGESTS).write_text(json.dumps(self._digests))


def _said(verdict: Verdict) -> list[Any]:
    return [verdict.label, verdict.predicted, round(verdict.confidence, 4)]
