"""Trees whose splits are chosen for how well images are classified (Krapac, Verbeek and Jurie).

Each class has trees of its own. A tree deals the labelled images into two halves. A linear
classifier on the leaf histograms is fitted to one half, and of many random splits, the one is kept
that most lowers the classifier's squared error on the other half. A split adds one feature, so the
classifier is updated by orthogonalising that feature against the earlier ones, and never refitted.
"""

import numpy as np

from patchforest.baselines.svm import fit_svm, linear
from patchforest.baselines.task import Fitted, Task
from patchforest.core import parallel
from patchforest.core.arrays import Bytes, Floats, Ints, one_hot, unit_rows
from patchforest.core.compiled import kernel
from patchforest.features.patches import Patches
from patchforest.method.forest.sample import draw_sample
from patchforest.method.forest.trees import Forest

CANDIDATES = 30  # splits tried for each one that is made
PATCHES = 2  # times `n_patches`: an image's histogram needs a few hundred
RIDGE = 0.05  # of a feature's own squared length


def fit(task: Task) -> Fitted:
    known, settings = task.labeled(), task.settings
    sample = draw_sample(known.images, known.labels, PATCHES * settings.n_patches, task.seed)
    columns, members = np.ascontiguousarray(sample.rows.T), one_hot(known.labels).T

    def grow(number: int) -> tuple[Bytes, Ints, Bytes]:
        rng = np.random.default_rng([task.seed, number])
        return _grow(
            columns, sample.image, members[number % len(members)], settings.forest.n_leaves, rng
        )

    trees = parallel.each(grow, range(len(members) * settings.forest.n_trees), "growing")
    forest = Forest(*map(np.stack, zip(*trees, strict=True)))

    def encode(patches: Patches) -> Floats:
        return unit_rows(np.sqrt(forest.counts(patches.descriptors), dtype=np.float32))

    return fit_svm(task, encode, linear)


def _grow(
    columns: Bytes, image: Ints, member: Floats, n_leaves: int, rng: np.random.Generator
) -> tuple[Bytes, Ints, Bytes]:
    n = len(member)
    fitted = np.zeros(n, np.float32)
    fitted[np.lexsort((rng.random(n), member))[::2]] = 1  # half of the class, and half of the rest
    share = (1 / np.bincount(image, minlength=n)).astype(np.float32)
    basis = np.zeros((n_leaves, n), np.float32)  # orthonormal on the fitted half
    basis[0] = fitted.sum() ** -0.5
    error = member - member @ fitted / fitted.sum()
    leaves = [np.arange(len(image), dtype=np.uint32)]
    splits = []
    for split in range(1, n_leaves):
        sizes = np.array([len(patches) for patches in leaves])
        leaf = rng.choice(split, p=sizes / sizes.sum())
        patches = leaves[leaf]
        dimensions = rng.integers(len(columns), size=CANDIDATES)
        thresholds = columns[dimensions, rng.choice(patches, CANDIDATES)]
        features = _count_above(columns, patches, image, dimensions, thresholds, n) * share
        novel = features - (features * fitted) @ basis[:split].T @ basis[:split]
        length = np.sqrt((novel**2 + RIDGE * features.var(axis=1, keepdims=True)) @ fitted + 1e-12)
        novel /= length[:, None]
        errors = error - (novel @ (error * fitted))[:, None] * novel
        best = np.argmin(errors**2 @ (1 - fitted) + 1e9 * ~features.any(axis=1))
        basis[split], error = novel[best], errors[best]
        above = columns[dimensions[best], patches] > thresholds[best]
        leaves[leaf] = patches[~above]
        leaves.append(patches[above])
        splits.append((leaf, dimensions[best], thresholds[best]))
    parent, dimension, threshold = np.array(splits).T
    return parent.astype(np.uint8), dimension.astype(np.int32), threshold.astype(np.uint8)


@kernel
def _count_above(
    columns: Bytes, patches: Ints, image: Ints, dimensions: Ints, thresholds: Bytes, n_images: int
) -> Floats:
    """(candidates, images): how many of `patches`, which are in order, each split would move."""
    counts = np.zeros((len(dimensions), n_images), np.float32)
    owners = image[patches]
    totals = np.empty(len(patches) + 1, np.int32)
    ends = np.searchsorted(owners, np.arange(n_images + 1))
    for j in range(len(dimensions)):
        values, limit, total = columns[dimensions[j]], thresholds[j], 0
        for p in range(len(patches)):
            totals[p] = total
            total += values[patches[p]] > limit
        totals[-1] = total
        for i in range(n_images):
            counts[j, i] = totals[ends[i + 1]] - totals[ends[i]]
    return counts
