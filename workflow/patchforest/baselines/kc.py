"""The kernel codebook (van Gemert and others), in its best form: codeword uncertainty.

Each patch shares one vote among the words by a Gaussian kernel, whose width is chosen by
leave-one-out on the labelled images.
"""

from functools import partial

import numpy as np

from patchforest.baselines.svm import fit_svm, intersection
from patchforest.baselines.task import Fitted, Task, encode_all, unit_length
from patchforest.baselines.words import closeness, finest_side, pyramid_match, vocabulary
from patchforest.core.arrays import Floats, one_hot, softmax
from patchforest.features.patches import Patches
from patchforest.method.classify.choose import held_out_errors, pick_panel

WIDTHS = (0.12, 0.18, 0.27)  # standard deviations, for descriptors of unit length


def fit(task: Task) -> Fitted:
    words, side = vocabulary(task), finest_side(task)
    panel = task.subset(pick_panel(task.labels))

    def encode(patches: Patches, width: float) -> Floats:
        near = closeness(unit_length(patches.descriptors).T, words) / np.float32(width**2)
        return pyramid_match(one_hot(patches.cells(side), side * side).T @ softmax(near))

    def error(width: float) -> float:
        vectors = encode_all(partial(encode, width=width), panel.images)
        return held_out_errors(intersection(vectors, vectors), panel.labels, panel.groups).mean()

    return fit_svm(task, partial(encode, width=min(WIDTHS, key=error)), intersection)
