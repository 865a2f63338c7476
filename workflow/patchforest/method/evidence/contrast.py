"""The first soft labels: a site is evidence if no picture of another class has its like."""

from collections.abc import Callable

import numpy as np

from patchforest.core import parallel
from patchforest.core.arrays import Floats, Ints, unit_rows
from patchforest.features.sites import Sites
from patchforest.method.evidence.detector import Whitening

BANK = 10_000  # sampled sites, of all the pictures together
DIMENSIONS = 192  # of a random projection; principal components would drop what is rare
WITNESSES = 2  # pictures that must have a site's like
_ROUNDING = 1 / 12  # the variance that rounding to bytes adds
_CHUNK = 256  # sites compared with the bank at a time


def draw_bank(sites: Callable[[int], Sites], n_images: int, seed: int) -> Floats:
    """(parts, width, images, sites): as many from each picture."""

    def draw(i: int) -> Floats:
        values = sites(i).values
        order = np.random.default_rng([seed, i]).permutation(values.shape[2])
        return values[..., np.resize(order, -(-BANK // n_images))].astype(np.float32)

    return np.stack(list(parallel.each(draw, range(n_images))), axis=2)


def fit_whitening(bank: Floats, shrinkage: float) -> Whitening:
    """`shrinkage` times the mean variance is added to each direction's."""
    sites = bank.reshape(*bank.shape[:2], -1)
    mean = sites.mean(axis=2, keepdims=True)
    centred = sites - mean
    variances, axes = np.linalg.eigh((centred @ centred.mT).astype(float) / sites.shape[2])
    variances += shrinkage * variances.mean(axis=1, keepdims=True) + _ROUNDING
    return Whitening(mean, (axes / np.sqrt(variances)[:, None] @ axes.mT).astype(np.float32))


class Contrast:
    def __init__(self, bank: Floats, labels: Ints, mean: Floats, seed: int) -> None:
        shape = mean.size, min(DIMENSIONS, mean.size)
        normal = np.random.default_rng(seed).normal(size=shape)
        self._projection, self._mean = np.linalg.qr(normal)[0].astype(np.float32), mean
        self._bank, self._labels = self._project(bank.reshape(*bank.shape[:2], -1)), labels

    def unlikeness(self, sites: Sites, label: int) -> Floats:
        """(sites,) 1 - the cosine to the site's like in the closest pictures of other classes."""
        projected = np.vstack([self._project(chunk) for chunk in sites.chunks()])
        parts = []
        for part in parallel.slices(len(projected), _CHUNK):
            cosines = self._bank @ projected[part].T
            by_image = cosines.reshape(len(self._labels), -1, cosines.shape[1]).max(axis=1)
            parts.append(np.sort(by_image[self._labels != label], axis=0)[-WITNESSES:].mean(axis=0))
        return 1 - np.concatenate(parts)

    def _project(self, values: Floats) -> Floats:
        return unit_rows((values - self._mean).reshape(self._mean.size, -1).T @ self._projection)
