"""The figures of docs/results.md that the target `paper` does not give. Means of seeds 0 to 2.

Runs are made in the current directory, and share its cache.
"""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from common import final, result, run_parts, show, snakemake, timed

SEEDS = (0, 1, 2)
WITHOUT = {
    "nothing: the default": {},
    "the feedback iteration": {"iterations": 0},
    "soft labels (the forest is re-seeded)": {"patch_feedback": False},
    "the emphasis on object leaves": {"object_emphasis": 0},
    "mirroring": {"symmetry": "none"},
    "brightness, contrast and colour": {"colour": False},
    "the three residual blocks": {"residual_weight": 0, "grid_weight": 0, "variance_weight": 0},
    "choosing the blocks' weights": {"tune_weights": False},
}


def _run(data_dir: Path, seeds: Any = SEEDS, **config: Any) -> float:
    config = {
        "data_dir": data_dir,
        "seeds": list(seeds),
        "controls": [],
        "descriptor": "sift",
    } | config
    timed(snakemake(".", cores=len(os.sched_getaffinity(0)), **config))
    return final(".")


def _control() -> float:
    return result(".", "controls.csv").top1.mean()


def parts(data_dir: Path) -> None:
    """What each part earns, on the two datasets that take seconds."""
    rows = (
        (
            name,
            *(_run(data_dir, dataset=d, **keys) for d in ("demo", "msrc")),
            final(".", "localisation_auc"),
        )
        for name, keys in WITHOUT.items()
    )
    show(("Without", "Demo top1", "MSRC top1", "MSRC localisation_auc"), rows)


def unlabelled(data_dir: Path) -> None:
    """15-Scene with 10 labels, with pools that are even, skewed, or partly of unknown classes."""
    even = _run(data_dir, dataset="scene15", labeled_per_class=10, controls="labeled_alone")
    rows = [("even", _control(), even)]
    for kind in ("skewed", "open"):
        scores = []
        for seed in SEEDS:
            _pool(data_dir, kind, seed).to_csv("pool.csv", index=False)
            scores.append(
                (_run(data_dir, [seed], images="pool.csv", controls="labeled_alone"), _control())
            )
        rows.append((kind, *np.mean(scores, axis=0)[::-1]))
    show(("Pool", "Labelled alone", "With the pool"), rows)


def _split(data_dir: Path, seed: int, per_class: int = 100) -> pd.DataFrame:
    paths = pd.Series(sorted(data_dir.glob("scene15/*/*.jpg"))).sample(frac=1, random_state=seed)
    frame = pd.DataFrame({"path": paths.astype(str), "label": [p.parent.name for p in paths]})
    frame["rank"] = frame.groupby("label").cumcount()
    return frame.assign(split=np.where(frame["rank"] < per_class, "train", "test"))


def _pool(data_dir: Path, kind: str, seed: int) -> pd.DataFrame:
    """Sizes fall from 90 to 9; or three classes, a fifth of the pool, have no label and no test."""
    frame = _split(data_dir, seed).query("rank < 170")  # 70 test images a class
    order = {
        name: i
        for i, name in enumerate(np.random.default_rng(seed).permutation(sorted(set(frame.label))))
    }
    place, train, labeled = frame.label.map(order), frame.split == "train", frame["rank"] < 10
    if kind == "skewed":
        keep = ~train | (frame["rank"] < 10 + 90 * 10 ** (-place / 14))
    else:
        keep = (place >= 3) | (train & ~labeled)
    return frame.assign(label=frame.label.where(labeled | ~train))[keep].drop(columns="rank")


def doubts(data_dir: Path) -> None:
    """With 5% of the labels changed: how many are among the first 10% of the training images."""

    def trials() -> Iterator[tuple[int, float]]:
        for seed in SEEDS:
            frame, rng = (
                _split(data_dir, seed).query("split == 'train'"),
                np.random.default_rng(seed),
            )
            classes, changed = sorted(set(frame.label)), frame.sample(frac=0.05, random_state=seed)
            wrong = [rng.choice([c for c in classes if c != label]) for label in changed.label]
            frame.loc[changed.index, "label"] = wrong
            frame[["path", "label"]].to_csv("noisy.csv", index=False)
            _run(data_dir, [seed], images="noisy.csv", folds=0)
            first = result(".", "doubtful.csv").path[: len(frame) // 10]
            yield seed, 100 * changed.path.isin(first).mean()

    show(("Seed", "Found, %"), trials())


if __name__ == "__main__":
    run_parts(__doc__, [parts, unlabelled, doubts])
