"""Two pipelines as a competent user would script them, and ours from Python.

    python peers.py kmeans|fisher|enhanced|fast SPLIT.csv

The CSV has `path`, `label` and `split`. Each prints its top1.
"""

import csv
import os
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import cv2
import numpy as np
from threadpoolctl import threadpool_limits


def root_sift(path: str, scales: list[tuple[int, int]]) -> tuple[np.ndarray, np.ndarray]:
    """Descriptors, and their y and x as shares of the image."""
    from cyvlfeat.sift import dsift

    large = os.path.getsize(path) > 500_000  # noqa: PTH202
    grey = cv2.imread(path, cv2.IMREAD_REDUCED_GRAYSCALE_8 if large else cv2.IMREAD_GRAYSCALE)
    if (factor := 300 / max(grey.shape)) < 1:
        grey = cv2.resize(grey, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)
    grey = grey.astype(np.float32)
    found = [
        dsift(grey, step=step, size=size, fast=True, float_descriptors=True)
        for size, step in scales
    ]
    places, rows = (np.vstack(part) for part in zip(*found, strict=True))
    return np.sqrt(rows / (rows.sum(axis=1, keepdims=True) + 1e-9)), places / grey.shape


def each(function: Callable[[str], np.ndarray], paths: list[str]) -> list[np.ndarray]:
    """On a process for each core, since VLFeat's bindings hold the interpreter lock."""
    global _forked
    _forked = function
    with threadpool_limits(1), ProcessPoolExecutor(mp_context=get_context("fork")) as pool:
        return list(pool.map(_call, paths, chunksize=8))


def _call(path: str) -> np.ndarray:
    return _forked(path)


def sample(paths: list[str], scales: list[tuple[int, int]], count: int) -> np.ndarray:
    paths = paths[:: -(-len(paths) // 300)]

    def draw(path: str) -> np.ndarray:
        return np.random.default_rng(0).choice(root_sift(path, scales)[0], count // len(paths))

    return np.vstack(each(draw, paths))


def kmeans(train: list[str], labels: list[str], test: list[str]) -> np.ndarray:
    """RootSIFT (bin 4, step 4), 400 words, a three-level pyramid, a chi-squared SVM."""
    from sklearn.cluster import MiniBatchKMeans
    from sklearn.kernel_approximation import AdditiveChi2Sampler

    scales = [(4, 4)]
    words = (
        MiniBatchKMeans(400, batch_size=4096, random_state=0)
        .fit(sample(train, scales, 100_000))
        .cluster_centers_
    )

    def encode(path: str) -> np.ndarray:
        rows, places = root_sift(path, scales)
        nearest = (rows @ words.T - (words**2).sum(axis=1) / 2).argmax(axis=1)
        levels = [
            weight
            * np.bincount((places * n).astype(int) @ [n, 1] * 400 + nearest, minlength=400 * n * n)
            for n, weight in ((1, 0.25), (2, 0.25), (4, 0.5))
        ]
        return (np.concatenate(levels) / len(rows)).astype(np.float32)

    # The explicit feature map is several times faster than scikit-learn's exact kernel.
    known, new = (
        AdditiveChi2Sampler().fit_transform(each(encode, paths)) for paths in (train, test)
    )
    return svm(known @ known.T, labels, new @ known.T)


def fisher(train: list[str], labels: list[str], test: list[str]) -> np.ndarray:
    """RootSIFT at four scales, PCA to 64, Fisher vectors of 128 Gaussians, whole and in 3 bands.

    They are matrix products in NumPy: with VLFeat's own `fisher`, this takes five times as long.
    """
    from sklearn.decomposition import PCA
    from sklearn.mixture import GaussianMixture

    scales = [(2, 4), (4, 4), (6, 6), (8, 8)]
    rows = sample(train, scales, 60_000)
    pca = PCA(64, random_state=0).fit(rows)
    mixture = GaussianMixture(
        128, covariance_type="diag", max_iter=20, tol=0.02, reg_covar=1e-5, random_state=0
    )
    mixture.fit(pca.transform(rows))
    prior, mean, variance = (
        np.float32(a) for a in (mixture.weights_, mixture.means_, mixture.covariances_)
    )
    slopes = np.hstack([mean / variance, -0.5 / variance]).T
    offsets = np.log(prior) - (mean**2 / variance + np.log(variance)).sum(axis=1) / 2

    def encode(path: str) -> np.ndarray:
        rows, places = root_sift(path, scales)
        z = (rows - pca.mean_) @ pca.components_.T
        bands = [(places[:, 0] * 3).astype(int) == band for band in range(3)]
        powers = np.hstack([z, z * z])
        logs = powers @ slopes + offsets
        posterior = np.exp(np.maximum(logs - logs.max(axis=1, keepdims=True), -30))
        posterior /= posterior.sum(axis=1, keepdims=True)
        sums = [np.c_[(p := posterior[band]).sum(axis=0), p.T @ powers[band]] for band in bands]
        parts = []
        for total in (sum(sums), *sums):
            n, first, second = np.split(total, [1, 65], axis=1)
            u = (first - n * mean) / np.sqrt(variance * prior[:, None])
            v = ((second - 2 * mean * first + n * mean**2) / variance - n) / np.sqrt(
                2 * prior[:, None]
            )
            vector = np.sign(both := np.r_[u.ravel(), v.ravel()]) * np.sqrt(np.abs(both))
            parts.append(vector / (2 * np.linalg.norm(vector) + 1e-9))
        return np.concatenate(parts)

    known, new = (np.array(each(encode, paths)) for paths in (train, test))
    return svm(known @ known.T, labels, new @ known.T)


def svm(kernel: np.ndarray, labels: list[str], rows: np.ndarray) -> np.ndarray:
    from sklearn.multiclass import OneVsRestClassifier
    from sklearn.svm import SVC

    return OneVsRestClassifier(SVC(C=10, kernel="precomputed")).fit(kernel, labels).predict(rows)


def main(method: str, split: str) -> None:
    with open(split, newline="") as file:  # noqa: PTH123
        rows = list(csv.DictReader(file))
    (train, labels), (test, truth) = (
        [[row[key] for row in rows if row["split"] == side] for key in ("path", "label")]
        for side in ("train", "test")
    )
    assert not set(train) & set(test)
    peers = {"kmeans": kmeans, "fisher": fisher}
    if method in peers:
        predicted = peers[method](train, labels, test)
    else:
        from patchforest import FeedbackClassifier

        predicted = FeedbackClassifier(method, "sift").fit(train, labels).predict(test)
    classes = np.array(truth)
    print(100 * np.mean([(predicted[classes == name] == name).mean() for name in set(truth)]))


if __name__ == "__main__":
    main(*sys.argv[1:])
