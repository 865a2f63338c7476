"""Topics that stand for classes, and the soft labels of images and patches (eq. 6 to 11, 14).

The paper's topics are free, and are matched to classes after fitting. Tied topics belong to one
class from the start, or to the background that all images share, which is then one more class.
"""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from patchforest.core.arrays import TINY, Bools, Floats, Ints, normalize


@dataclass(frozen=True)
class Encoding:
    """The training images, and the even sample of their patches, in one forest's codewords."""

    counts: Ints  # (images, codewords)
    codewords: Ints  # (trees, patches)
    image: Ints  # (patches,) ascending
    cell: Ints  # (patches,)


@dataclass(frozen=True)
class Topics:
    p_w_given_z: Floats  # (topics, codewords)
    of_class: Bools  # (classes, topics); if `tied`, a last row marks the background's
    tied: bool


@dataclass(frozen=True)
class FittedTopics:
    topics: Topics
    p_z_given_d: Floats  # (training images, topics)


@dataclass(frozen=True)
class SoftLabels:
    p_c_given_xd: Floats  # (patches of the even sample, classes); with tied topics, background last
    change: float | None  # the mean total variation from the previous iteration's


def has_settled(change: float | None, tolerance: float) -> bool:
    """The convergence rule. It sees only training patches."""
    return change is not None and change < tolerance


def dominant_topics(p_z_given_class: Floats) -> Bools:
    """Mark the topics that stand for each class (eq. 7). Shapes: (classes, topics)."""
    above_even = p_z_given_class > 1 / p_z_given_class.shape[1]
    strongest = p_z_given_class == p_z_given_class.max(axis=1, keepdims=True)
    return (above_even | strongest) & (p_z_given_class > 0)


def class_probabilities(p_z: Floats, of_class: Bools) -> Floats:
    """p(c|d) from p(z|d) (eq. 8, 14)."""
    return normalize(p_z @ of_class.T.astype(p_z.dtype))


def patch_classes(topics: Topics, p_z_given_d: Floats, codewords: Ints) -> Floats:
    """p(c|x,d) of one image's patches, whose codewords are (trees, patches) (eq. 6, 9 to 11)."""
    joint = topics.p_w_given_z.T * p_z_given_d
    p_z_given_wd = joint / np.maximum(joint.sum(axis=1, keepdims=True), TINY)
    # Both sums, over a patch's leaves and over a class's topics, are linear. This order is faster.
    by_codeword = p_z_given_wd @ topics.of_class.T.astype(joint.dtype)
    return normalize(reduce(np.add, (by_codeword.take(tree, axis=0) for tree in codewords)))


def background_share(soft: SoftLabels, codewords: Ints, n_codewords: int) -> Floats:
    """How much of each codeword's patches is background, drawn a little toward one half."""
    words, background = codewords.ravel(), np.tile(soft.p_c_given_xd[:, -1], len(codewords))
    total, count = (np.bincount(words, weights, n_codewords) for weights in (background, None))
    return ((total + 0.5) / (count + 1)).astype(np.float32)
