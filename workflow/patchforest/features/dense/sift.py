"""Dense SIFT.

What
    A patch is 4 x 4 spatial bins of `bin_size` px, each with 8 orientations. Dimension
    `(bin_row * 4 + bin_column) * 8 + orientation` holds the gradient magnitude near that bin's
    centre and that orientation, weighted linearly by the distance to both. Orientation 0 points to
    the right and 2 down. The descriptor is scaled to unit length, clipped at 0.2, scaled to unit
    length again (RootSIFT: to unit sum, then the square root), multiplied by 512 and rounded down
    into uint8. A patch without gradient gives zeros.

How to use
    `sift_grid` says where the patches lie, and `dense_sift` fills in their descriptors.

Pixel conventions
    Gradients are central differences, one-sided at the border. Bin centres are pixel centres,
    `bin_size` apart. The grid holds as many patches as have all bin centres in the image, but at
    least one, and is centred, rounding up and to the left. Pixels outside the image add nothing.

Derivation
    A bin's value depends only on where its centre is, not on which patch it belongs to. All bin
    centres lie on a lattice of spacing gcd(step, bin_size), so one separable triangular filter,
    evaluated on that lattice only, gives every bin of every patch. The lattice is then laid out so
    that each dimension is one contiguous run over the patches, and normalising is three passes of
    plain vector arithmetic.
"""

from collections.abc import Sequence
from math import gcd, pi

import numpy as np

from patchforest.core.arrays import Bytes, Floats, Ints
from patchforest.core.compiled import LANES, aligned_zeros, kernel, load, splat, store
from patchforest.features.patches import Grid

SIDE = 4  # spatial bins along a patch's side
ORIENTATIONS = 8
DIMENSIONS = SIDE * SIDE * ORIENTATIONS
CLIP = 0.2  # Lowe's limit on one dimension, against strong edges
GAIN = 512  # Lowe's scale into bytes: few values exceed 0.5
_BLOCK = 512  # patches normalised at a time, so that the three passes stay in cache
_f = np.float32


def sift_grid(shape: Sequence[int], bin_size: int, step: int) -> Grid:
    rows, columns = (max((length - 1 - (SIDE - 1) * bin_size) // step, 0) + 1 for length in shape)
    return Grid(rows, columns, step, SIDE * bin_size)


def first_bin(shape: Sequence[int], grid: Grid) -> tuple[int, int]:
    """The pixel (y, x) at the centre of the first patch's first bin."""
    top, left = (
        (length - 1 - (count - 1) * grid.step - (SIDE - 1) * grid.size // SIDE) // 2
        for length, count in zip(shape, grid[:2], strict=True)
    )
    return top, left


def dense_sift(grey: Floats, grids: Sequence[Grid], root: bool, out: Bytes) -> None:
    """Describe `grey` (float32, at least 2 x 2) into the first 128 rows of `out`."""
    orientation, magnitude = _gradient(grey)
    start = 0
    for grid in grids:
        bin_size = grid.size // SIDE
        spacing = gcd(bin_size, grid.step)
        step, gap = grid.step // spacing, bin_size // spacing  # in lattice points
        height, width = ((count - 1) * step + (SIDE - 1) * gap + 1 for count in grid[:2])
        top, left = first_bin(grey.shape, grid)
        lattice = _filter(orientation, magnitude, top, left, height, width, spacing, bin_size)
        n = grid.rows * grid.columns
        _normalize(*_runs(lattice, grid.rows, grid.columns, step, gap), n, root, out, start)
        start += n


@kernel
def _gradient(grey: Floats) -> tuple[Floats, Floats]:
    """Each pixel's orientation, from 0 to 8, and magnitude."""
    height, width = grey.shape
    orientation, magnitude = np.empty((height, width), _f), np.empty((height, width), _f)
    across = np.empty(width, _f)
    for y in range(height):
        row, above, below = grey[y], grey[max(y - 1, 0)], grey[min(y + 1, height - 1)]
        weight = _f(0.5) if 0 < y < height - 1 else _f(1)
        inner, ahead = across[1:], row[2:]
        for x in range(width - 2):
            inner[x] = _f(0.5) * (ahead[x] - row[x])
        across[0], across[width - 1] = row[1] - row[0], row[width - 1] - row[width - 2]
        angles, lengths = orientation[y], magnitude[y]
        for x in range(width):
            dx, dy = across[x], weight * (below[x] - above[x])
            ratio = min(abs(dx), abs(dy)) / max(abs(dx), abs(dy), _f(1e-20))
            # arctan(ratio) in eighths of a turn: exact at 0 and 1, within 0.002 between.
            angle = ratio + ratio * (_f(1) - ratio) * (_f(0.9788 / pi) + _f(0.2652 / pi) * ratio)
            angle = _f(2) - angle if abs(dy) > abs(dx) else angle
            angle = _f(4) - angle if dx < 0 else angle
            angles[x] = _f(8) - angle if dy < 0 else angle
            lengths[x] = np.sqrt(dx * dx + dy * dy)
    return orientation, magnitude


@kernel
def _filter(
    orientation: Floats,
    magnitude: Floats,
    top: int,
    left: int,
    rows: int,
    columns: int,
    spacing: int,
    bin_size: int,
) -> Floats:
    """The orientation histogram around each lattice point: (rows, columns + 1, orientations).

    The last column is scratch: a store of 16 lanes covers two points.
    """
    height, width = magnitude.shape
    reach = bin_size - 1
    margin = reach + max(-left, 0)  # zeros on either side, so that no tap needs a test
    length = (width + 2 * margin + 4) // 2 * LANES
    n_open = 2 * reach // spacing + 1  # lattice rows that one image row can reach
    sums, pixels = (
        aligned_zeros(n_open * length, _f).reshape(n_open, length),
        aligned_zeros(length, _f),
    )
    taps = (_f(1) - np.abs(np.arange(-reach, reach + 1)) / bin_size).astype(_f)
    lattice = np.empty((rows, columns + 1, ORIENTATIONS), _f)
    for y in range(top - reach, top + (rows - 1) * spacing + reach + 1):
        if 0 <= y < height:
            pixels[:] = 0
            angles, lengths = orientation[y], magnitude[y]
            for x in range(width):
                lower = np.uint32(angles[x])
                upper_share = (angles[x] - _f(lower)) * lengths[x]
                base = np.uint64((x + margin) * ORIENTATIONS)
                pixels[base + np.uint64(lower & 7)] = lengths[x] - upper_share
                pixels[base + np.uint64((lower + 1) & 7)] = upper_share
            first = max(-((top + reach - y) // spacing), 0)
            for row in range(first, min((y - top + reach) // spacing + 1, rows)):
                tap, at = splat(taps[y - top - row * spacing + reach]), row % n_open * length
                for i in range(0, length, LANES):
                    store(sums, at + i, load(sums, at + i) + tap * load(pixels, i))
        row, remainder = divmod(y - top - reach, spacing)
        if row >= 0 and remainder == 0:  # y was the last image row within this row's reach
            for column in range(columns):
                x = left + margin + column * spacing - reach
                at, value = row % n_open * length + x * ORIENTATIONS, splat(0)
                for k in range(len(taps)):
                    value = value + splat(taps[k]) * load(sums, at + k * ORIENTATIONS)
                store(lattice, (row * (columns + 1) + column) * ORIENTATIONS, value)
            sums[row % n_open] = 0
    return lattice


@kernel
def _runs(lattice: Floats, rows: int, columns: int, step: int, gap: int) -> tuple[Floats, Ints]:
    """Lay the lattice out so that dimension d of patch p is `values[starts[d] + p]`.

    Bin rows whose lattice rows agree modulo `step` share their values, one patch row apart.
    """
    n_phases = min(step, SIDE)  # gap and step are coprime, so bin row b has phase b % step
    run = ((rows + (SIDE - 1) * gap // step) * columns + LANES - 1) // LANES * LANES + LANES
    values = np.empty(n_phases * SIDE * ORIENTATIONS * run, _f)
    starts = np.empty(DIMENSIONS, np.int64)
    for d in range(DIMENSIONS):
        bin_row, rest = divmod(d, SIDE * ORIENTATIONS)
        plane = bin_row % step * SIDE * ORIENTATIONS + rest
        starts[d] = plane * run + bin_row * gap // step * columns
    flat = lattice.ravel()
    for phase in range(n_phases):
        for row, y in enumerate(range(phase * gap % step, len(lattice), step)):
            for rest in range(SIDE * ORIENTATIONS):
                bin_column, orientation = divmod(rest, ORIENTATIONS)
                at = (phase * SIDE * ORIENTATIONS + rest) * run + row * columns
                target = values[at : at + columns]
                if bin_column >= step:  # the same values as `step` bins back, `gap` patches on
                    source = values[at - step * ORIENTATIONS * run + gap :]
                    done = max(columns - gap, 0)
                    for column in range(done):
                        target[column] = source[column]
                else:
                    done = 0
                first = (y * lattice.shape[1] + bin_column * gap) * ORIENTATIONS + orientation
                for column in range(done, columns):
                    index = np.uint64(first + column * step * ORIENTATIONS)
                    target[np.uint64(column)] = flat[index]
    return values, starts


@kernel
def _normalize(values: Floats, starts: Ints, n: int, root: bool, out: Bytes, start: int) -> None:
    limit, scale = np.empty(_BLOCK, _f), np.empty(_BLOCK, _f)
    for first in range(0, n, _BLOCK):
        size = min(_BLOCK, n - first)
        limit[:], scale[:] = 0, 0
        for d in range(DIMENSIONS):
            run = values[starts[d] + first :]
            for p in range(size):
                limit[p] += run[p] * run[p]
        for p in range(size):
            limit[p] = _f(CLIP) * np.sqrt(limit[p])
        for d in range(DIMENSIONS):
            run = values[starts[d] + first :]
            for p in range(size):
                clipped = min(run[p], limit[p])
                scale[p] += clipped if root else clipped * clipped
        for p in range(size):
            divisor = max(scale[p], _f(1e-20))
            scale[p] = _f(GAIN * GAIN) / divisor if root else _f(GAIN) / np.sqrt(divisor)
        for d in range(DIMENSIONS):
            run, target = values[starts[d] + first :], out[d, start + first :]
            if root:
                for p in range(size):
                    target[p] = np.int32(min(np.sqrt(min(run[p], limit[p]) * scale[p]), _f(255)))
            else:
                for p in range(size):
                    target[p] = np.int32(min(min(run[p], limit[p]) * scale[p], _f(255)))
