"""The loop's last step: soft labels for the patches that the next forest grows on."""

import numpy as np

from patchforest.core.arrays import TINY, Floats, Ints, normalize
from patchforest.features.patches import CELLS
from patchforest.method.topics.classes import Encoding, FittedTopics, SoftLabels, patch_classes

_NEIGHBOURHOOD = 0.08  # the standard deviation of the smoothing, as a share of the image's side
_STEEPNESS, _OFFSET = 2.0, 0.4  # in standard deviations: about two fifths of an image are object


def label_patches(
    encoding: Encoding, fitted: FittedTopics, previous: SoftLabels | None
) -> SoftLabels:
    ends = np.searchsorted(encoding.image, np.arange(len(fitted.p_z_given_d) + 1))
    parts = []
    for p_z_given_d, start, stop in zip(fitted.p_z_given_d, ends, ends[1:], strict=False):
        if start == stop:  # a stray
            continue
        part = patch_classes(fitted.topics, p_z_given_d, encoding.codewords[:, start:stop])
        parts.append(_regions(part, encoding.cell[start:stop]) if fitted.topics.tied else part)
    soft = np.concatenate(parts).astype(np.float32)
    if previous is None:
        return SoftLabels(soft, None)
    return SoftLabels(soft, float(np.abs(soft - previous.p_c_given_xd).sum(axis=1).mean() / 2))


def _regions(p_c_given_xd: Floats, cells: Ints) -> Floats:
    """Let neighbours decide together whether they are object or background.

    This is what tells the next forest something new: a plain patch inside the object is object.
    """
    classes = p_c_given_xd[:, :-1]
    total, count = (
        (_SMOOTH @ np.bincount(cells, weights, CELLS**2).reshape(CELLS, CELLS) @ _SMOOTH).flat[
            cells
        ]
        for weights in (classes.sum(axis=1), None)
    )
    local = total / count
    standard = (local - local.mean()) / max(local.std(), 1e-6)
    share = (1 + np.tanh(_STEEPNESS * (standard - _OFFSET) / 2)) / 2  # the logistic function
    return np.c_[share[:, None] * normalize(classes.sum(axis=0) + TINY), 1 - share]


_DISTANCES = np.subtract.outer(np.arange(CELLS), np.arange(CELLS)) / CELLS
_SMOOTH = np.exp(-0.5 * (_DISTANCES / _NEIGHBOURHOOD) ** 2)
