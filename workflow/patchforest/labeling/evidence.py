"""Heat maps before the full model is trained: from a small one, on some labelled pictures."""

import tempfile
import threading
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from patchforest.core import parallel
from patchforest.core.arrays import Bytes
from patchforest.core.errors import InputError
from patchforest.data.split import Split
from patchforest.features.store import Store
from patchforest.labeling.board import Board
from patchforest.method.model import Model
from patchforest.report.pictures import overlay
from patchforest.settings.stages import Settings
from patchforest.stages.loop import learn

_PER_CLASS, _IN_ALL = 20, 300
_PATCHES = 50_000
_STALE = 0.2  # of the labels that the model learnt from have changed


class Evidence:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._lock = store, threading.Lock()
        self._settings = replace(
            settings,
            sample=replace(settings.sample, n_patches=_PATCHES),
            readout=replace(settings.readout, pooled_trees=2, n_components=16, tune_weights=False),
        )
        self._taught: dict[str, str] = {}  # by digest
        self._model: Model | None = None

    def overlay(self, board: Board, i: int, name: str, pixels: Bytes) -> Image.Image:
        with self._lock, parallel.threads(None):
            model = self._model_of(board)
            if name not in model.classes:
                raise InputError(f"Label a picture as {name} first.")
            patches = self._store.patches(board.digests[i])
            heat = model.heatmap(patches, model.classes.index(name))
            return overlay(pixels, heat, not model.detector)

    def _model_of(self, board: Board) -> Model:
        taught, counts = {}, Counter[str]()
        most = min(_PER_CLASS, max(_IN_ALL // max(len(board.classes), 1), 2))
        for digest, label in zip(board.digests, board.labels, strict=True):
            if label and counts[label] < most and digest not in self._store.reasons:
                taught[digest] = label
                counts[label] += 1
        if len(classes := sorted(counts)) < 2:
            raise InputError("A heat map needs labelled pictures of two classes.")
        changed = len(taught.items() - self._taught.items())
        if not self._model or self._model.classes != classes or changed > _STALE * len(taught):
            labels, numbers = (
                np.array([classes.index(x) for x in taught.values()]),
                np.arange(len(taught)),
            )
            split = Split(classes, labels, numbers, numbers, numbers[:0], list(taught), [])
            with tempfile.TemporaryDirectory() as scratch:
                self._model = learn(split, self._store, self._settings, 0, Path(scratch))
            self._taught = taught
        return self._model
