"""The topics' heat map, for models that have no detector."""

import numpy as np

from patchforest.core.arrays import Floats
from patchforest.core.maps import LINEAR, blurred, resized
from patchforest.features.patches import Patches
from patchforest.method.forest.trees import Forest
from patchforest.method.topics.classes import Topics, patch_classes
from patchforest.method.topics.plsa import fold_in

SMOOTHING = 0.06  # standard deviation, as a share of the root of the image's area
_STEPS = 50  # of fold-in; a map settles sooner than a class's score does
_CELL = 4  # px; the map is smoothed at this coarseness


def topic_map(forest: Forest, topics: Topics, patches: Patches, label: int) -> Floats:
    """p(c|x,d) for class `label`, smoothed, at the size of the described image.

    Position plays no part: the border is continued, never padded with zeros, which would draw a
    blob in the middle of every picture.
    """
    if topics.tied:
        used = topics.of_class[label] | topics.of_class[-1]
        topics, label = (
            Topics(topics.p_w_given_z[used], topics.of_class[[label, -1]][:, used], True),
            0,
        )
    codewords = forest.codewords(forest.leaves(patches.descriptors))
    counts = np.bincount(codewords.ravel(), minlength=topics.p_w_given_z.shape[1])
    p_z_given_d = fold_in(counts[None], topics.p_w_given_z, _STEPS)[0]
    return spread(patches, patch_classes(topics, p_z_given_d, codewords)[:, label])


def spread(patches: Patches, values: Floats) -> Floats:
    """A picture of one value a patch. A grid counts by its number of patches."""
    height, width = patches.shape
    coarse = np.zeros((-(-height // _CELL), -(-width // _CELL)), np.float32)
    for grid, picture in zip(patches.grids, patches.by_grid(values), strict=True):
        coarse += picture[grid.nearest(patches.shape, coarse.shape)] * (picture.size / len(patches))
    sigma = SMOOTHING * np.sqrt(coarse.size)
    return resized(blurred(coarse, sigma), patches.shape, LINEAR).clip(0, 1)
