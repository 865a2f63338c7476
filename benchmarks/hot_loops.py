"""Each kernel beside its peers, on one core and the same input. Compile time is measured apart."""

import os
import sys
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from cyvlfeat.sift import dsift
from sklearn.decomposition import NMF
from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor
from threadpoolctl import threadpool_limits

from common import fastest, run_parts, show, timed
from patchforest import PLSA, DenseSIFT, SoftLabelForest
from patchforest.core.arrays import normalize

N_PATCHES = 200_000
FIRST_USE = """
import numpy as np, patchforest, time
sift, forest = patchforest.DenseSIFT(), patchforest.SoftLabelForest(2, 4)
start = time.perf_counter()
rows = sift.describe(np.eye(50, dtype=np.uint8))[0]
forest.fit(rows, np.arange(len(rows)) % 2).apply(rows)
print(time.perf_counter() - start)
"""


def kernels(data_dir: Path) -> None:
    cv2.setNumThreads(1)
    paths = sorted(data_dir.glob("scene15/*/*.jpg"))[::3]
    images = [cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in paths]
    labels = np.unique([path.parent.name for path in paths], return_inverse=True)[1]
    with threadpool_limits(1):
        rows = [*_sift(images[::30]), *_forest_and_topics(images, labels)]
    header = ("Kernel", "Ours, ms", "Peer", "Its ms", "Ratio", "Note")
    show(header, ((k, 1e3 * a, peer, 1e3 * b, b / a, note) for k, a, peer, b, note in rows))
    with tempfile.TemporaryDirectory() as empty:
        env = os.environ | {"NUMBA_CACHE_DIR": empty}
        cold, warm = (float(timed([sys.executable, "-c", FIRST_USE], env=env).output) for _ in "12")
    print(f"\nCompiling these kernels takes {cold:.1f} s once, and loading them {warm:.1f} s.")


def _sift(images: list[np.ndarray]) -> Iterator[tuple[Any, ...]]:
    floats = [image.astype(np.float32) for image in images]
    for size in (2, 4, 8):
        sift, opencv = DenseSIFT((size,), (4,)), cv2.SIFT_create()
        centres = [sift.describe(image)[1].tolist() for image in images]
        points = [[cv2.KeyPoint(x, y, size / 1.5, 0) for x, y in c] for c in centres]
        calls = {
            "ours": lambda sift=sift: [sift.describe(image) for image in images],
            "VLFeat": lambda size=size: [dsift(f, step=4, size=size, fast=True) for f in floats],
            "OpenCV": lambda o=opencv, p=points: list(map(o.compute, images, p)),
        }
        seconds = {name: fastest(call) / len(images) for name, call in calls.items()}
        for peer in ("VLFeat", "OpenCV"):
            yield (
                f"Dense SIFT, bin {size}",
                seconds["ours"],
                peer,
                seconds[peer],
                "an image, step 4",
            )


def _forest_and_topics(images: list[np.ndarray], labels: np.ndarray) -> Iterator[tuple[Any, ...]]:
    rng, sift = np.random.default_rng(0), DenseSIFT()
    described = [sift.describe(image)[0] for image in images]
    share = -(-N_PATCHES // len(images))
    rows = np.ascontiguousarray(np.vstack([rng.choice(d, share) for d in described])[:N_PATCHES])
    hard = np.eye(15)[labels.repeat(share)[:N_PATCHES]]
    soft = (0.7 * hard + 0.3 * rng.dirichlet(np.ones(15), N_PATCHES)).astype(np.float32)
    floats = rows.astype(np.float32)

    forest = SoftLabelForest(n_jobs=1)
    ours = fastest(lambda: forest.fit(rows, soft))
    for kind in (ExtraTreesRegressor, RandomForestRegressor):
        peer = kind(10, max_leaf_nodes=100, max_features="sqrt", random_state=0)
        seconds = fastest(lambda peer=peer: peer.fit(floats, soft), 1)
        bits = [_entropy(leaves, soft) for leaves in (forest.apply(rows), peer.apply(floats))]
        note = "leaf entropy {:.3f} against {:.3f} bits".format(*bits)
        yield "Growing the forest", ours, kind.__name__, seconds, note

    theirs = fastest(lambda: peer.apply(floats))
    layouts = {"row by row": rows, "as DenseSIFT gives them": np.asfortranarray(rows)}
    for name, layout in layouts.items():
        ours = fastest(lambda layout=layout: forest.apply(layout), 10)
        yield "Quantising", ours, "`apply`", theirs, f"{N_PATCHES:,} patches, {name}"

    counts = np.array([forest.forest_.counts(d.T) for d in described], np.float32)
    nmf = NMF(20, beta_loss="kullback-leibler", solver="mu", init="nndsvda", max_iter=1000)
    with warnings.catch_warnings(action="ignore"):
        theirs = fastest(lambda: nmf.fit(counts), 2)
        p_w_given_d = normalize(nmf.fit_transform(counts) @ nmf.components_).astype(np.float64)
    target = (counts * np.log(p_w_given_d + 1e-30)).sum() / counts.sum(dtype=np.float64)
    for steps in range(10, 1000, 5):
        plsa = PLSA(20, max_iter=steps, tol=0, n_jobs=1)
        if (reached := plsa.fit(counts).log_likelihood_[-1]) >= target:
            break
    note = f"log likelihood {reached:.4f} against {target:.4f}; {steps} steps against {nmf.n_iter_}"
    yield "pLSA", fastest(lambda: plsa.fit(counts)), "NMF", theirs, note


def _entropy(leaves: np.ndarray, soft: np.ndarray) -> float:
    """The mean entropy of the leaf that a patch falls in."""
    sums = np.vstack([np.transpose([np.bincount(t, c) for c in soft.T]) for t in leaves.T])
    return -(sums * np.log2(normalize(sums) + 1e-30)).sum() / sums.sum()


if __name__ == "__main__":
    run_parts(__doc__, [kernels])
