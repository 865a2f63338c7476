"""Which stored values are black and white, and bringing samples to 8 bits between them.

A file does not say how much of its range it uses: a 12-bit camera writes 16-bit files, and floats
can be anything. One range serves all of a run's pictures, so that a bright one stays brighter than
a dark one. It is a usual full scale if the values fill a fair part of one, and else their own
range, rounded outward so far that one more picture seldom moves it.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil, floor, log2

import numpy as np

from patchforest.core.arrays import Bytes
from patchforest.core.errors import InputError
from patchforest.data.pictures.samples import BYTES, FLOAT, Samples
from patchforest.settings.describing import Reading

Range = tuple[float, float]

_CAMERA_SCALES = tuple(2**bits - 1 for bits in (8, 10, 12, 14, 16))
_FLOAT_SCALES = 1, 255
_OVERSHOOT = 0.1  # of full scale: resampling and sharpening push floats a little past their range
_RUN_FILL, _OWN_FILL = 1 / 5, 1 / 8  # of a usual scale, that a run or one picture must span
_STRAYS = 0.02  # so small a share of the pictures, or one, cannot widen the levels ...
_STRAY_REACH = 3  # ... by more than this many times the others' range
_MINORITY = 0.1  # a pixel type that is rarer than this sets no levels
_MEASURED_EDGE = 1024  # px: a larger picture is measured at every few pixels
_ROWS_AT_ONCE = 256  # so that a huge picture is never held as float64


@dataclass(frozen=True)
class Measure:
    """What one picture tells about how a run's pictures should be read."""

    pixel_type: str
    bands: int
    ranges: Sequence[Sequence[float]]  # lowest and highest of each channel; none at 8 bits


def measure(samples: Samples, reading: Reading) -> Measure:
    ranges = []
    if samples.pixel_type != BYTES and not reading.levels:
        ranges = _ranges(_picked(samples, reading)[0])
    n = len(reading.channels) or samples.n_channels
    is_plain = n == 1 or (samples.colour and not reading.channels)
    return Measure(samples.pixel_type, 0 if is_plain else n, ranges)


def find_reading(found: Sequence[Measure | None], given: Reading) -> Reading:
    """Complete the user's `channels` and `levels` from what most pictures are like."""
    measures = [m for m in found if m]
    bands = Counter(sorted(m.bands for m in measures)).most_common(1)[0][0] if measures else 0
    reading = replace(given, bands=bands)
    if given.levels and len(given.levels) not in (2, 2 * bands):
        raise InputError(
            f"'levels' has {len(given.levels) // 2} pairs, and the pictures have {bands or 'no'} "
            "bands. Give one pair of black and white, or one for each band."
        )
    deep = [m for m in measures if m.ranges and len(m.ranges) in ((bands,) if bands else (1, 3))]
    types = Counter(sorted(m.pixel_type for m in deep)).most_common(1)
    if not types or types[0][1] < _MINORITY * len(measures):
        return reading
    kind = types[0][0]
    ranges = [m.ranges if bands else [_joined(m.ranges)] for m in deep if m.pixel_type == kind]
    pairs = (_rounded(_common(band), kind, _RUN_FILL) for band in np.swapaxes(ranges, 0, 1))
    return replace(reading, levels=tuple(float(x) for pair in pairs for x in pair), pixel_type=kind)


def to_8_bits(samples: Samples, reading: Reading) -> tuple[Bytes, Bytes | None]:
    """The picked channels as (height, width, channels), and any alpha. No data is black."""
    values, alpha = _picked(samples, reading)
    n = values.shape[2]
    if n != reading.bands if reading.bands else n not in (1, 3):
        raise InputError(
            f"it has {n} channel{'s' * (n > 1)}, and most training pictures have "
            f"{reading.bands or 'grey or colour only'}; 'channels' can pick those that all have"
        )
    if alpha is not None and samples.pixel_type != BYTES:  # it can fill its range alone
        alpha = _scaled(alpha, [_extremes(alpha, samples.pixel_type)])
    if samples.pixel_type != BYTES:
        values = _scaled(values, _levels(values, samples.pixel_type, reading))
    return values, alpha


def _picked(samples: Samples, reading: Reading) -> tuple[np.ndarray, np.ndarray | None]:
    values, n = samples.decode(), samples.n_channels
    values = values * np.uint8(255) if values.dtype == bool else values
    if not reading.channels:
        n = reading.bands if reading.bands == values.shape[2] else n  # a band called alpha
        return values[..., :n], values[..., n:] if values.shape[2] > n else None
    if max(reading.channels) > values.shape[2]:
        raise InputError(
            f"'channels' names channel {max(reading.channels)}, and it has {values.shape[2]}"
        )
    return values[..., [number - 1 for number in reading.channels]], None


def _levels(values: np.ndarray, kind: str, reading: Reading) -> Sequence[Sequence[float]]:
    if reading.levels and reading.pixel_type in ("", kind):
        pairs = np.reshape(reading.levels, (-1, 2))
        if reading.pixel_type:
            _check_fit(values, pairs)
        return pairs.tolist()
    if reading.own_scale == "extremes":
        return [_extremes(values, kind)]
    ranges = _ranges(values)
    return [_rounded(r, kind, _OWN_FILL) for r in (ranges if reading.bands else [_joined(ranges)])]


def _check_fit(values: np.ndarray, pairs: np.ndarray) -> None:
    """A picture from a deeper camera would be white all over, and be classified all the same."""
    some = values[:: -(-len(values) // 64), :: -(-values.shape[1] // 64)]
    black, white = pairs.T
    if not np.isfinite(some).any() and not np.isfinite(values).any():
        raise InputError("no pixel has a finite value")
    if (some > white).mean() > 0.9 and (some > 2 * white - black).mean() > 0.5:
        raise InputError(
            f"its values lie far above the training pictures' levels, which end at "
            f"{white.max():g}; save it on their scale, or train with wider 'levels'"
        )


def _scaled(values: np.ndarray, pairs: Sequence[Sequence[float]]) -> Bytes:
    """Cut the range into 256 equal steps, which undoes any widening of 8 bits exactly."""
    black, white = np.transpose(pairs)
    pixels = np.empty(values.shape, np.uint8)
    for start in range(0, len(values), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        steps = (values[rows].astype(np.float64) - black) * (256 / (white - black))
        pixels[rows] = np.nan_to_num(steps.clip(0, 255))
    return pixels


def _ranges(values: np.ndarray) -> list[Range]:
    step = -(-max(values.shape[:2]) // _MEASURED_EDGE)
    planes = np.moveaxis(values[::step, ::step], 2, 0)
    if not np.isfinite(planes).any():
        raise InputError("no pixel has a finite value")
    return [_robust_range(plane.astype(np.float64)) for plane in planes]


def _robust_range(plane: np.ndarray) -> Range:
    """The lowest and highest value, leaving out those that lie far from the picture's content.

    Content is what fills 2 x 2 pixels, so a small bright spot counts, and a hot pixel or line does
    not. Nor does the very lowest or highest value, of any area: it may be saturation or a filler.
    """
    finite = plane[np.isfinite(plane)]
    if not finite.size:
        return 0.0, 0.0
    lowest, highest = float(finite.min()), float(finite.max())
    inner = np.where((lowest < plane) & (plane < highest), plane, np.nan)
    corners = np.stack([inner[1:, 1:], inner[1:, :-1], inner[:-1, 1:], inner[:-1, :-1]])
    low = np.fmin.reduce(corners.max(axis=0), axis=None, initial=np.inf)
    high = np.fmax.reduce(corners.min(axis=0), axis=None, initial=-np.inf)
    if not low < high:
        return lowest, highest
    near = finite[(2 * low - high <= finite) & (finite <= 2 * high - low)]
    return float(near.min()), float(near.max())


def _joined(ranges: Sequence[Sequence[float]]) -> Range:
    return min(low for low, _ in ranges), max(high for _, high in ranges)


def _common(ranges: np.ndarray) -> Range:
    """The range of all pictures, (pictures, 2), but for blank frames and a few strays."""
    varied = ranges[ranges[:, 0] < ranges[:, 1]]
    lows, highs = np.sort(varied if 2 * len(varied) > len(ranges) else ranges, axis=0).T
    strays = max(int(_STRAYS * len(lows)), 1) if len(lows) > 4 else 0
    low, high = lows[strays], highs[-1 - strays]
    reach = _STRAY_REACH * (high - low)
    return lows[lows >= low - reach].min(), highs[highs <= high + reach].max()


def _rounded(found: Range, kind: str, least_fill: float) -> Range:
    low, high = found
    scales, slack = (_FLOAT_SCALES, _OVERSHOOT) if kind == FLOAT else (_CAMERA_SCALES, 0)
    for full in scales:
        fits = -slack * full <= low and high <= (1 + slack) * full
        if fits and (low == high or high - low >= least_fill * full):
            return 0, full
    step = 2.0 ** floor(log2(high - low or abs(high)) - 1)
    return floor(low / step) * step, ceil(high / step) * step + step * (low == high)


def _extremes(values: np.ndarray, kind: str) -> Range:
    """The first usual scale that holds every value, or else the lowest and the highest."""
    finite = values[np.isfinite(values)]
    if not finite.size:
        raise InputError("no pixel has a finite value")
    low, high = float(finite.min()), float(finite.max())
    if kind != FLOAT and low >= 0 and high <= _CAMERA_SCALES[-1]:
        return 0, next(full for full in _CAMERA_SCALES if high <= full) + 1
    for full in _FLOAT_SCALES if kind == FLOAT else ():
        if low >= -_OVERSHOOT * full and full / 16 < high <= (1 + _OVERSHOOT) * full:
            low, high = 0, full
            break
    half_step = (high - low or 1) / 510  # so that a value goes to the nearest of the 256 levels
    return low - half_step, low + 511 * half_step
