"""Probabilistic latent semantic analysis (eq. 4, 5 and 13), by EM.

The model is p(w|d) = sum over z of p(z|d) p(w|z). With R = counts / p(w|d), an EM step multiplies
p(z|d) by R p(w|z)', and p(w|z) by p(z|d)' R, and normalises: three matrix products. A topic that
starts at zero in an image stays at zero, which is how topics are tied to classes.

Fitting lengthens the step (adaptive overrelaxation, after Salakhutdinov and Roweis): it raises
those factors to a power that grows while the likelihood rises. A step that lowers the likelihood
is taken back and replaced by the plain one, so the likelihood never falls.
"""

from dataclasses import dataclass

import numpy as np

from patchforest.core import parallel
from patchforest.core.arrays import TINY, Floats, Ints, normalize, unit_rows

FOLD_IN_STEPS = 150
_FLOOR = 1e-12  # keeps products of probabilities out of the denormals, which are very slow
_GROWTH = 1.25  # of the step's length, while it succeeds
_BLOCK = 2**16  # counts handled at a time, so that R stays in cache between the three products
_TASK = 8  # blocks given to a thread at a time


@dataclass(frozen=True)
class Fit:
    p_w_given_z: Floats  # (topics, codewords)
    p_z_given_d: Floats  # (images, topics)
    log_likelihood: Floats  # of a count, before each accepted step


def random_start(n_images: int, n_topics: int, seed: int, evenness: float = 0.1) -> Floats:
    """A p(z|d) to start from. Uneven rows make the first topics differ."""
    return np.random.default_rng(seed).dirichlet(np.full(n_topics, evenness), n_images) + 1e-3


def likeness_start(counts: Floats, n_topics: int, seed: int) -> Floats:
    """A p(z|d) from each image's likeness to one random image a topic.

    A fit that runs to convergence gets there in a third of the steps that a random start needs.
    """
    rng, roots = np.random.default_rng(seed), np.sqrt(normalize(counts))
    centred = unit_rows(roots - roots.mean(axis=0))
    anchors = np.resize(rng.permutation(len(counts)), n_topics)
    cosines = centred @ centred[anchors].T
    return np.exp(cosines / 0.3) * rng.uniform(0.9, 1.1, cosines.shape)  # noise breaks ties


def fit_plsa(
    counts: Floats,
    start: Floats,
    max_steps: int,
    start_topics: Floats | None = None,
    tolerance: float = 1e-6,
) -> Fit:
    """Fit from p(z|d) = `start`, until ten steps gain less than `tolerance` a count and step."""
    counts = np.ascontiguousarray(counts, np.float32)
    p_z_given_d = normalize(start.astype(np.float32))
    topics = p_z_given_d.T @ counts if start_topics is None else start_topics
    p_w_given_z = _floored(normalize(topics.astype(np.float32)))
    lengths = counts.sum(axis=1, keepdims=True)
    history: list[float] = []
    power = 1.0
    for _ in range(max_steps + 1):
        likelihood, by_image, by_word = _expect(counts, p_z_given_d, p_w_given_z)
        if not history or power == 1 or likelihood >= history[-1]:
            history.append(likelihood)
            by_image /= np.maximum(lengths, TINY)
            by_word /= np.maximum((by_word * p_w_given_z).sum(axis=1, keepdims=True), TINY)
            accepted = (p_z_given_d, by_image), (p_w_given_z, by_word)
            power *= _GROWTH
        else:
            power = 1.0
        if len(history) > 10 and history[-1] - history[-11] < 10 * tolerance * lengths.sum():
            break
        p_z_given_d, p_w_given_z = (_step(p, factor, power) for p, factor in accepted)
    return Fit(accepted[1][0], accepted[0][0], np.array(history) / max(lengths.sum(), TINY))


def fold_in(counts: Floats | Ints, p_w_given_z: Floats, steps: int = FOLD_IN_STEPS) -> Floats:
    """p(z|d) with the topics frozen. Every image takes the same steps, whatever its batch."""

    def fold(rows: slice) -> Floats:
        block = counts[rows].astype(np.float32)
        p_z_given_d = normalize(np.ones((len(block), len(p_w_given_z)), np.float32))
        for _ in range(steps):
            ratio = block / (p_z_given_d @ p_w_given_z)
            p_z_given_d = np.maximum(normalize(p_z_given_d * (ratio @ p_w_given_z.T)), _FLOOR)
        return p_z_given_d

    return np.concatenate(list(parallel.each(fold, _blocks(counts))))


def _blocks(counts: Floats | Ints) -> list[slice]:
    return parallel.slices(len(counts), max(_BLOCK // counts.shape[1], 1))


def _expect(
    counts: Floats, p_z_given_d: Floats, p_w_given_z: Floats
) -> tuple[float, Floats, Floats]:
    """The log likelihood, and its gradients by p(z|d) and by p(w|z)."""
    by_image = np.empty_like(p_z_given_d)
    transposed = np.ascontiguousarray(p_w_given_z.T)
    blocks = _blocks(counts)

    def task(part: slice) -> tuple[float, Floats]:
        likelihood, by_word = 0.0, np.zeros_like(p_w_given_z)
        for rows in blocks[part]:
            p_w_given_d = p_z_given_d[rows] @ p_w_given_z
            likelihood += np.vecdot(counts[rows], np.log(p_w_given_d)).sum(dtype=np.float64)
            ratio = np.divide(counts[rows], p_w_given_d, out=p_w_given_d)
            by_image[rows] = ratio @ transposed
            by_word += p_z_given_d[rows].T @ ratio
        return likelihood, by_word

    results = parallel.each(task, parallel.slices(len(blocks), _TASK))
    likelihoods, by_words = zip(*results, strict=True)
    return sum(likelihoods), by_image, np.sum(by_words, axis=0)


def _step(p: Floats, factor: Floats, power: float) -> Floats:
    moved = p * (factor if power == 1 else np.minimum(factor, 1e30 ** (1 / power)) ** power)
    return np.where(p > 0, _floored(normalize(moved)), 0)


def _floored(p: Floats) -> Floats:
    return np.maximum(p, _FLOOR)
