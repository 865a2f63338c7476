"""Weighing each class's strongest patch against the whole picture."""

import numpy as np

from patchforest.core import parallel
from patchforest.core.arrays import TINY, Floats, Ints
from patchforest.method.classify.choose import choose_weights, held_out_scores, pick_panel
from patchforest.method.classify.pooling import Pooling
from patchforest.method.classify.ridge import gram
from patchforest.method.evidence.scale import class_areas
from patchforest.settings.stages import ReadoutSettings

_PANEL = 300
_CLEAR_GAIN = 1.5  # standard errors
_MOST_RAISED = 4  # times; beyond that, a few peaks would drown all else that an image holds
_LEAST_SPREAD = 1e-6  # less is rounding
_NEEDED = 1 / 3, 2 / 3  # whole images' errors, over the peaks': peaks add nothing, and count fully
_CHUNK = 8192  # dimensions


def with_strongest(
    scale: Floats,
    pooling: Pooling,
    vectors: Floats,
    labels: Ints,
    groups: Ints,
    settings: ReadoutSettings,
) -> Floats:
    """Add the block of peaks to a `scale` that leaves it out, as far as trusted and needed."""
    detector = pooling.detector
    if not detector or not (start := detector.trust * settings.strongest_weight):
        return scale
    panel, block = pick_panel(labels, _PANEL), pooling.blocks["strongest"]

    def kernel(dimensions: slice, factors: Floats | float) -> Floats:
        part = vectors[panel, dimensions] * factors
        return gram(part - part.mean(axis=0))

    whole = np.sum([kernel(p, scale[p]) for p in parallel.slices(len(scale), _CHUNK)], axis=0)
    scores, _ = held_out_scores(whole, labels[panel], groups[panel])
    area = class_areas(scores, labels[panel]).mean()
    start *= float(np.interp((1 - area) / max(1 - detector.area, TINY), _NEEDED, (0, 1)))
    if not start:
        return scale
    peaks = kernel(block, 1.0)
    to_even = np.trace(whole) / max(np.trace(peaks), _LEAST_SPREAD)
    mix = {"whole": 1.0, "peaks": start}
    if settings.tune_weights:
        kernels = {"whole": whole, "peaks": to_even * peaks}
        mix = choose_weights(kernels, mix, labels[panel], groups[panel], _CLEAR_GAIN)
    scale = scale.copy()
    share = min(mix["peaks"] / mix["whole"], _MOST_RAISED * settings.strongest_weight)
    scale[block] = np.sqrt(to_even * share)
    return scale
