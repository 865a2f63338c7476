"""Uneven and foreign pools, and uneven labels, on three real sets. Means of seeds 0 to 2.

Half of each class trains, with near-copies kept on one side; every model is tested on the other.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from common import run_parts, show
from described import REAL, SEEDS, described, model_of, store_of
from patchforest.core import parallel
from patchforest.data.split import Entry, draw_training_set, make_split
from patchforest.features.store import Store
from patchforest.report.metrics import calibration_error

LABELS = 5
MANY = 45
Pictures = list[Entry]


@dataclass(frozen=True)
class Trial:
    name: str
    seed: int
    train: list[Pictures]  # by class, shuffled; the first class is the one that is made large
    test: list[Pictures]
    foreign: Pictures
    store: Store


def _trials(data_dir: Path) -> Iterator[Trial]:
    """Each seed has its own order of the classes, and its own source of foreign pictures."""
    for name in REAL:
        entries = described(data_dir, name).survey.entries
        for seed, other in zip(SEEDS, (s for s in (*REAL, "msrc") if s != name), strict=True):
            rng, roles = np.random.default_rng(seed), draw_training_set(entries, seed, None)
            classes = rng.permutation(sorted({entry.label for entry in entries}))
            order = rng.permutation(len(entries))
            train, test = (
                [
                    [entries[i] for i in order if (entries[i].label, roles[i]) == (c, role)]
                    for c in classes
                ]
                for role in ("train", "test")
            )
            places = np.argsort([len(own) < LABELS + MANY for own in train], kind="stable")
            foreign = list(rng.permutation(described(data_dir, other).survey.entries))
            store = store_of(described(data_dir, name), described(data_dir, other))
            sides = ([side[c] for c in places] for side in (train, test))
            yield Trial(name, seed, *sides, foreign, store)


def _learn(trial: Trial, sizes: list[int], pool: Pictures) -> tuple[np.ndarray, float]:
    """Learn the first classes from so many labels each, and test them.

    Gives the confusion, and the calibration error on pictures as uneven as the labels, in percent.
    """
    labeled = [e for own, size in zip(trial.train, sizes, strict=False) for e in own[:size]]
    labels = {
        e: f"{c:02}" for e, c in zip(labeled, np.arange(len(sizes)).repeat(sizes), strict=True)
    }
    entries = sorted([*labeled, *pool], key=lambda entry: entry.digest)
    split = make_split(entries, ["train"] * len(entries), [labels.get(e) for e in entries])
    model = model_of(split, trial.store, trial.seed)
    tested = [
        model.classify(trial.store.images([e.digest for e in own]))
        for own in trial.test[: len(sizes)]
    ]
    confusion = [np.bincount(p.argmax(axis=1), minlength=len(sizes)) / len(p) for p in tested]
    copies = [round(1000 * size / len(p)) for size, p in zip(sizes, tested, strict=True)]
    mixed = [p.repeat(n, axis=0) for p, n in zip(tested, copies, strict=True)]
    truth = np.arange(len(sizes)).repeat(list(map(len, mixed)))
    return 100 * np.array(confusion), 100 * calibration_error(np.vstack(mixed), truth)


def _pools(trial: Trial) -> dict[str, Pictures]:
    large, *others = spare = [own[LABELS:] for own in trial.train]
    even = [entry for own in spare for entry in own]
    in_turn = [entry for turn in zip(*others, strict=False) for entry in turn]
    falling = np.geomspace(len(large), len(large) / 10, len(spare)).round().astype(int)
    half = [entry for own in spare for entry in own[::2]]
    return {
        "None: the labels alone": [],
        "Even": even,
        "90% one class": large + in_turn[: round(len(large) / 9)],
        "Falling tenfold": [e for own, n in zip(spare, falling, strict=True) for e in own[:n]],
        "Half foreign": half + trial.foreign[: len(half)],
        "All foreign": trial.foreign[: len(even)],
    }


def _show(first: str, rows: list[dict[str, object]]) -> None:
    frame = pd.DataFrame(rows)
    for keys in (["Set", first], [first]):
        means = frame.groupby(keys, sort=False).mean(numeric_only=True).reset_index()
        show(list(means), means.itertuples(index=False))


def pools(data_dir: Path) -> None:
    """Five labels a class, and an unlabelled pool."""
    rows = []
    for trial in _trials(data_dir):
        for kind, pool in _pools(trial).items():
            confusion, error = _learn(trial, [LABELS] * len(trial.train), pool)
            figures = {"top1": np.diag(confusion).mean(), "Large class's recall": confusion[0, 0]}
            rows.append({"Set": trial.name, "Pool": kind, **figures, "Calibration error": error})
    _show("Pool", rows)


def labels(data_dir: Path) -> None:
    """Two classes of five labels; then the first has 45, and a third class has one."""
    rows = []
    for trial in _trials(data_dir):
        for sizes in ([LABELS, LABELS], [MANY, LABELS, 1]):
            confusion, error = _learn(trial, sizes, [])
            wide = np.pad(confusion, (0, 3 - len(sizes)), constant_values=np.nan)
            figures = {f"Recall of class {c + 1}": wide[c, c] for c in range(3)}
            figures |= {"Class 1 taken by class 3": wide[0, 2], "Calibration error": error}
            rows.append({"Set": trial.name, "Labels": ", ".join(map(str, sizes)), **figures})
    _show("Labels", rows)


if __name__ == "__main__":
    with parallel.threads(-1):
        run_parts(__doc__, [pools, labels])
