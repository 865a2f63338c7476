"""How much fine detail two thumbnails share, once one is laid over the other.

Two parts of one kind share an outline; two copies of one picture also share every speck. So the
comparison gives weak detail the same say as strong: in each place, and at each frequency.

Images are (n, side, side) grey levels. A warp is a (3, 3) affine map from places in one image to
places in another, on coordinates (y, x, 1) that run from -1 to 1 between an image's outer edges.
"""

from functools import cache

import numpy as np

from patchforest.core.arrays import Bools, Floats
from patchforest.core.compiled import kernel

ROUGH = 16  # px: the side at which pictures are searched for, and first aligned
_LEVELS = ((ROUGH, 6), (24, 3))  # side, and steps of alignment
_LEAST_FIT = 0.7  # the correlation at each level, under which a pair is given up
_RIM = 0.15  # of half a side, left out: it holds frames, and the corners that rotating fills in
_LEAST_OVERLAP = 0.5  # of the first image
_OUTLINE, _SPECK = 2.5, 1.5  # px: the blurs that `detail` removes for aligning, and for comparing
_QUIET = 2.0  # grey levels: fainter detail may be rounding or compression, and is not amplified
_FINEST = 0.7  # of the highest frequency; interpolation spoils what lies above
_WEAKEST = 0.02  # of the mean power: weaker frequencies are not amplified
_BLANK = 1e-4  # a power that is only rounding
_STRIDE = 1.3  # noise in the slopes makes each step of alignment fall short
_DAMPING = 1e-3  # holds still what a picture leaves open, such as a shift along stripes


def likeness(one: Floats, other: Floats, warps: Floats) -> Floats:
    """(pairs,) the share of fine detail in common: about 1 for copies, and 0 for strangers.

    `warps`, from `one` to `other`, need only be right to within a tenth of the side.
    """
    left = np.arange(len(one))
    for side, steps in _LEVELS:
        moved = warped(shrunk(other[left], side), warps)[0]
        correction, fit = align(outline(shrunk(one[left], side)), outline(moved), steps)
        left, warps = left[fit > _LEAST_FIT], (warps @ correction)[fit > _LEAST_FIT]
    shared = np.zeros(len(one), np.float32)
    shared[left] = likeness_in_place(one[left], *warped(other[left], warps, 1 - _RIM))
    return shared


def shrunk(images: Floats, side: int) -> Floats:
    return _both_ways(_resampling(images.shape[-1], side), images)


def outline(images: Floats) -> Floats:
    return _detail(images, _OUTLINE)


def spectrum(images: Floats, size: int) -> Floats:
    """(n, size, size): the lowest frequencies of the discrete cosine transform."""
    return _both_ways(_cosines(images.shape[-1])[:size], images)


def warped(images: Floats, warps: Floats, reach: float = 1) -> tuple[Floats, Bools]:
    """Each image, read bilinearly at the places that its warp names; and which are in `reach`."""
    out, inside = np.empty(images.shape, np.float32), np.empty(images.shape, bool)
    _sample(
        *(np.ascontiguousarray(x, np.float32) for x in (images, warps)), float(reach), out, inside
    )
    return out, inside


def align(one: Floats, other: Floats, steps: int) -> tuple[Floats, Floats]:
    """Warps from `one` to `other` (inverse compositional Lucas-Kanade), and the correlations."""
    n, side = len(one), one.shape[-1]
    y, x = (np.indices((side, side), np.float32).reshape(2, -1) + 0.5) * 2 / side - 1
    slope = np.asarray(np.gradient(np.eye(side, dtype=np.float32), 2 / side, axis=0))
    slopes = np.stack([slope @ one, one @ slope.T.copy()], axis=1).reshape(n, 2, 1, side**2)
    jacobian = (slopes * np.stack([y, x, np.ones_like(x)]) * _central(side).ravel()).reshape(
        n, 6, side**2
    )
    hessian = jacobian @ jacobian.mT
    damping = _DAMPING * (1 + np.trace(hessian, axis1=1, axis2=2))[:, None, None]
    inverse = _STRIDE * np.linalg.inv(hessian + damping * np.eye(6, dtype=np.float32))
    warps = np.tile(np.eye(3, dtype=np.float32), (n, 1, 1))
    moved, inside = other, np.ones(other.shape, bool)
    for _ in range(steps):
        error = ((moved - one) * inside).reshape(n, side**2, 1)
        warps[:, :2] -= warps[:, :2, :2] @ (inverse @ (jacobian @ error)).reshape(n, 2, 3)
        moved, inside = warped(other, warps)
    fit = _correlation(one, moved, (inside & _central(side)).astype(np.float32))
    return warps, fit * (inside.mean(axis=(1, 2)) >= _LEAST_OVERLAP)


def likeness_in_place(one: Floats, other: Floats, inside: Bools | bool = True) -> Floats:
    """`likeness` without aligning: the correlation of the whitened spectra of what is `inside`."""
    size, used = round(_FINEST * one.shape[-1]), inside & _central(one.shape[-1])
    a, b = (spectrum(_detail(images, _SPECK) * used, size) for images in (one, other))
    power = _both_ways(_blurring(size, 1.0), a**2 + b**2)
    floor = _WEAKEST * power.mean(axis=(1, 2), keepdims=True) + _BLANK
    return _correlation(a, b, 1 / (power + floor))


def _correlation(a: Floats, b: Floats, weight: Floats) -> Floats:
    ab, aa, bb = (np.einsum("nij,nij->n", x * weight, y) for x, y in ((a, b), (a, a), (b, b)))
    return ab / np.sqrt((aa + 1) * (bb + 1))  # the ones keep flat pictures from matching


def _detail(images: Floats, sigma: float) -> Floats:
    """What a blur removes, at an even contrast: exposure and gamma hardly change it."""
    side = images.shape[-1]
    fine = images - _both_ways(_blurring(side, sigma), images)
    return fine / np.sqrt(_both_ways(_blurring(side, 2 * sigma), fine**2) + _QUIET**2)


def _both_ways(matrix: Floats, images: Floats) -> Floats:
    """Apply a linear map to each image's columns, and then to its rows."""
    return matrix @ images @ np.ascontiguousarray(matrix.T)


@cache
def _central(side: int) -> Bools:
    clear_of_the_rim = abs((np.arange(side) + 0.5) * 2 / side - 1) < 1 - _RIM
    return np.outer(clear_of_the_rim, clear_of_the_rim)


@cache
def _blurring(side: int, sigma: float) -> Floats:
    distance = np.subtract.outer(np.arange(side), np.arange(side)) / sigma
    weights = np.exp(-(distance**2) / 2) * (abs(distance) < 5)  # subnormal numbers are slow
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


@cache
def _cosines(side: int) -> Floats:
    waves = np.cos(np.pi * np.outer(np.arange(side), np.arange(side) + 0.5) / side)
    return (waves / np.linalg.norm(waves, axis=1, keepdims=True)).astype(np.float32)


@cache
def _resampling(side: int, smaller: int) -> Floats:
    """Fades the highest frequencies, so that the result can be read between its pixels."""
    fade = np.exp(-1.5 * (np.arange(smaller) / smaller) ** 2) * np.sqrt(smaller / side)
    return (_cosines(smaller).T * fade @ _cosines(side)[:smaller]).astype(np.float32)


@kernel
def _sample(images: Floats, warps: Floats, reach: float, out: Floats, inside: Bools) -> None:
    side = images.shape[1]
    half, centre = np.float32(side / 2), np.float32((side - 1) / 2)
    limit = np.float32(reach) * half
    zero, last = np.float32(0), np.float32(side - 1.001)  # so that a next pixel always exists
    row, one = np.uint32(side), np.uint32(1)  # unsigned, or each index is checked for its sign
    for n in range(len(images)):
        image, warp = images[n].ravel(), warps[n]
        yy, yx, xy, xx = warp[0, 0], warp[0, 1], warp[1, 0], warp[1, 1]
        for i in range(side):
            y0 = yy * (np.float32(i) - centre) - yx * centre + warp[0, 2] * half + centre
            x0 = xy * (np.float32(i) - centre) - xx * centre + warp[1, 2] * half + centre
            for j in range(side):
                y, x = y0 + yx * np.float32(j), x0 + xx * np.float32(j)
                inside[n, i, j] = max(abs(y - centre), abs(x - centre)) < limit
                y, x = min(max(y, zero), last), min(max(x, zero), last)
                top, left = np.uint32(y), np.uint32(x)
                at, dy, dx = top * row + left, y - np.float32(top), x - np.float32(left)
                upper = image[at] + dx * (image[at + one] - image[at])
                lower = image[at + row] + dx * (image[at + row + one] - image[at + row])
                out[n, i, j] = upper + dy * (lower - upper)
