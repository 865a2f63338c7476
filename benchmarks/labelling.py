"""The figures of docs/labelling.md: what chosen labels are worth, the estimate, and speed."""

import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from common import ROOT, run_parts, show
from described import DEFAULT, SEEDS, described, model_of, store_of
from patchforest.baselines import fit_baseline
from patchforest.core import parallel
from patchforest.data.split import Entry, make_split
from patchforest.labeling.guesses import Guesses, guess
from patchforest.method.choosing import Chooser, Tally
from patchforest.method.sketch import sketch_vectors
from real import PROBE, top1

SETS = ("beans", "blood_cells", "msrc")
TRIALS = 10


def _answered(
    vectors: np.ndarray, truth: np.ndarray, count: int, at_once: int = 1
) -> tuple[np.ndarray, Guesses, np.ndarray]:
    """Label as the page asks. Gives which are labelled, the guesses, and their classes."""
    labeled, random = np.zeros((2, len(truth)), bool)
    chooser, found, classes = Chooser(vectors), None, truth[:0]
    while (n := int(labeled.sum())) < count:
        doubt, tally = found and 1 - found.confidence, Tally(n, int(random.sum()), len(classes))
        more = min(at_once, count - n)
        for i, drawn in chooser.queue(labeled, labeled, doubt, tally, more, random):
            labeled[i], random[i] = True, drawn
        if len(classes := np.unique(truth[labeled])) > 1:
            found = guess(vectors, np.where(labeled, np.searchsorted(classes, truth), -1), random)
    assert found
    return labeled, found, classes


def _truth(entries: list[Entry], rows: np.ndarray) -> np.ndarray:
    return np.array([entries[i].label for i in rows])


def worth(data_dir: Path) -> None:
    """Half of each class is the collection, and the other half tests."""

    def trial(name: str, seed: int) -> dict[str, object]:
        one = described(data_dir, name)
        whole, store, entries = one.split(seed), store_of(one), one.survey.entries
        images, tests = store.images(whole.train_digests), store.images(whole.test_digests)
        truth, wanted = _truth(entries, whole.train), _truth(entries, whole.test)
        vectors = sketch_vectors(images, DEFAULT.description)
        labeled = _answered(vectors, truth, 4 * len(whole.classes))[0]
        roles = ["train" if i in whole.train else "test" for i in range(len(entries))]
        chosen = make_split(entries, roles, np.where(labeled, truth, None).tolist())
        wide = pd.DataFrame(model_of(chosen, store, seed).classify(tests), columns=chosen.classes)
        numbers = np.searchsorted(whole.classes, wanted)
        row = {
            "Set": name,
            "Ours, 4": top1(wide.reindex(columns=whole.classes).fillna(0).to_numpy(), numbers),
        }
        for n in (4, 12, 20):
            drawn = one.split(seed, n)
            probe = fit_baseline(images, drawn.labels, drawn.groups, PROBE.baseline, seed)
            row[f"Probe, {n}"] = top1(probe.classify(tests), numbers)
        return row

    table = pd.DataFrame(trial(name, seed) for name in SETS for seed in SEEDS).groupby("Set").mean()
    table.loc["Mean"] = table.mean()
    show(["Set", *table], table.itertuples())


def estimate(data_dir: Path) -> None:
    """At 100 labels. Each trial has another four fifths of the pictures, in another order."""

    def trials(name: str) -> Iterator[dict[str, object]]:
        one = described(data_dir, name)
        entries = one.survey.entries
        vectors = sketch_vectors(
            store_of(one).images([e.digest for e in entries]), DEFAULT.description
        )
        for seed in range(TRIALS):
            rows = np.random.default_rng(seed).permutation(len(entries))[: len(entries) * 4 // 5]
            truth = _truth(entries, rows)
            labeled, found, classes = _answered(vectors[rows], truth, 100, 4)
            right, said = 100 * (classes[found.predicted] == truth)[~labeled].mean(), found.estimate
            assert said
            yield {
                "Set": name,
                "Truth": right,
                "Estimate": said.share,
                "Error": abs(said.share - right),
                "Longer side": max(said.high - said.share, said.share - said.low),
                "Held, %": 100.0 * (said.low <= right <= said.high),
            }

    rows = pd.DataFrame(row for name in (*SETS, "tiles") for row in trials(name))
    table = rows.groupby("Set").mean()
    table.loc["Mean"] = table.mean()
    show(["Set", *table], table.itertuples())
    print(f"\nThe longest side of any interval: {rows['Longer side'].max():.1f}")


def _write_pieces(data_dir: Path, folder: Path, n: int) -> None:
    paths, rng = sorted(data_dir.glob("scene15/*/*.jpg")), np.random.default_rng(0)
    for path, numbers in zip(paths, np.array_split(np.arange(n), len(paths)), strict=True):
        with Image.open(path) as image:
            for number in numbers:
                x, y = rng.integers(np.subtract(image.size, 64))
                image.crop((x, y, x + 64, y + 64)).save(folder / f"{number}.jpg")


def speed(data_dir: Path) -> None:
    """In Chromium, from a key to the next picture, and to new guesses. On SIFT, since only the
    wait at the start depends on the descriptor."""
    sys.path.insert(0, str(ROOT / "tests"))
    from sitting import Sitting, browser

    def row(n: int, n_classes: int, n_labels: int) -> tuple[object, ...]:
        with tempfile.TemporaryDirectory() as work:
            (folder := Path(work, "pieces")).mkdir()
            _write_pieces(data_dir, folder, n)
            started = time.perf_counter()
            with (
                Sitting(work, "images=pieces", "method=fast", "min_edge=0") as sitting,
                browser() as b,
            ):
                (page := b.new_page()).goto(sitting.address)
                page.wait_for_function("() => document.getElementById('large').naturalWidth")
                opened = time.perf_counter() - started
                sitting.do("label", labels=[[i, f"class {i % n_classes}"] for i in range(n_labels)])
                sitting.fresh()
                page.reload()
                times = [page.evaluate(_ONE_LABEL) for _ in range(20)]
                started = time.perf_counter()
                page.keyboard.press("a")
                page.wait_for_selector("#grid figure")
                listed = time.perf_counter() - started
            return (
                n,
                n_classes,
                n_labels,
                opened,
                *np.median(times, axis=0),
                *np.max(times, axis=0),
                listed,
            )

    header = "Pictures", "Classes", "Labels", "First picture, s", "Label shows, s", "New guesses, s"
    header += "The slowest label", "The slowest guesses", "All pictures listed, s"
    show(header, (row(*case) for case in ((5000, 10, 200), (45_000, 100, 1000))))


_ONE_LABEL = """async () => {
  const until = async (test) => { while (!test()) await new Promise((r) => setTimeout(r, 2)); };
  const status = document.getElementById("status");
  await until(() => status.dataset.fresh === "true");
  const [before, start] = [parseInt(status.textContent.replace(",", "")), performance.now()];
  const key = {key: "1", code: "Digit1", bubbles: true};
  document.body.dispatchEvent(new KeyboardEvent("keydown", key));
  await until(() => parseInt(status.textContent.replace(",", "")) > before);
  const shown = performance.now();
  await until(() => status.dataset.fresh === "true");
  return [(shown - start) / 1000, (performance.now() - start) / 1000];
}"""

if __name__ == "__main__":
    with parallel.threads(None):
        run_parts(__doc__, [worth, estimate, speed])
