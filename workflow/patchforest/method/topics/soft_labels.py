"""The loop's last step: soft labels for the patches that the next forest grows on."""

from itertools import pairwise

import numpy as np

from patchforest.core.arrays import TINY, Floats, normalize
from patchforest.method.topics.classes import Encoding, FittedTopics, SoftLabels, patch_classes

_LEAST_SHARE = 0.1  # of its class in every patch, or a forest would have no reason to split texture


def label_patches(
    encoding: Encoding, fitted: FittedTopics, shares: Floats | None, previous: SoftLabels | None
) -> SoftLabels:
    """`shares` are the detector's, (images, cells). The paper's method has none."""
    ends = np.searchsorted(encoding.image, np.arange(len(fitted.p_z_given_d) + 1))
    parts = []
    for i, (start, stop) in enumerate(pairwise(ends)):
        if start == stop:  # a stray
            continue
        part = patch_classes(
            fitted.topics, fitted.p_z_given_d[i], encoding.codewords[:, start:stop]
        )
        parts.append(
            part if shares is None else _regions(part, shares[i, encoding.cell[start:stop]])
        )
    soft = np.concatenate(parts).astype(np.float32)
    if previous is None:
        return SoftLabels(soft, None)
    return SoftLabels(soft, float(np.abs(soft - previous.p_c_given_xd).sum(axis=1).mean() / 2))


def _regions(p_c_given_xd: Floats, shares: Floats) -> Floats:
    """The detector says whether a patch is evidence or background, and the topics of what class."""
    share = _LEAST_SHARE + (1 - _LEAST_SHARE) * shares
    return np.c_[share[:, None] * normalize(p_c_given_xd[:, :-1].sum(axis=0) + TINY), 1 - share]
