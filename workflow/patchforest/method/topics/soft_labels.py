"""The loop's last step: soft labels for the patches that the next forest grows on.

The topics say of which class a patch is. The detector says whether it is evidence or background,
as far as its held-out peaks tell the classes apart. For the rest, the topics say that too.
"""

from itertools import pairwise

import numpy as np

from patchforest.core.arrays import TINY, Floats, Ints, logistic, normalize
from patchforest.features.patches import CELLS
from patchforest.method.evidence.fit import FittedDetector
from patchforest.method.topics.classes import Encoding, FittedTopics, SoftLabels, patch_classes

_LEAST_SHARE = 0.1  # of its class in every patch, or a forest would have no reason to split texture
_NEIGHBOURHOOD = 0.08  # the standard deviation of the smoothing, as a share of the image's side
_STEEPNESS, _OFFSET = 2.0, 0.4  # in standard deviations: about two fifths of an image are object


def label_patches(
    encoding: Encoding,
    fitted: FittedTopics,
    found: FittedDetector | None,
    previous: SoftLabels | None,
) -> SoftLabels:
    """The paper's method has no detector."""
    ends = np.searchsorted(encoding.image, np.arange(len(fitted.p_z_given_d) + 1))
    parts = []
    for i, (start, stop) in enumerate(pairwise(ends)):
        if start == stop:  # a stray
            continue
        part = patch_classes(
            fitted.topics, fitted.p_z_given_d[i], encoding.codewords[:, start:stop]
        )
        if found:
            cells, trust = encoding.cell[start:stop], found.detector.trust
            detected = _LEAST_SHARE + (1 - _LEAST_SHARE) * found.shares[i, cells]
            share = trust * detected + (1 - trust) * _regions(part, cells)
            part = np.c_[share[:, None] * normalize(part[:, :-1].sum(axis=0) + TINY), 1 - share]
        parts.append(part)
    soft = np.concatenate(parts).astype(np.float32)
    if previous is None:
        return SoftLabels(soft, None)
    return SoftLabels(soft, float(np.abs(soft - previous.p_c_given_xd).sum(axis=1).mean() / 2))


def _regions(p_c_given_xd: Floats, cells: Ints) -> Floats:
    """Each patch's share of object, which neighbours decide together.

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
    return logistic(_STEEPNESS * (standard - _OFFSET))


_DISTANCES = np.subtract.outer(np.arange(CELLS), np.arange(CELLS)) / CELLS
_SMOOTH = np.exp(-0.5 * (_DISTANCES / _NEIGHBOURHOOD) ** 2)
