"""One vector for an image: how its patches differ from the usual patches of their leaves.

Descriptors are projected on principal components. Each leaf of a pruned forest keeps the mean and
covariance of its patches. The vector has these blocks, each of unit length before it is weighted:

    residual   each leaf's sum of (descriptor - leaf mean), whitened by the leaf's covariance
    grid       the same in each cell of a 2 x 2 grid
    variance   each leaf's sum of (squared residual / variance - 1)
    count      the root of each leaf's count in each cell of a 4 x 4 grid
    colour     the root of a histogram of the patches' brightness and colour, if they have them
    rare       the mean of the network's rarest tokens, if there is a network

In the first three, values go through a signed square root and each leaf's part is scaled to unit
length, so that a repeated texture cannot drown the rest. A patch counts by the area that it stands
for, and the patches of all the image's views are pooled together.

Two blocks come last, as they are. `whole` has the network's statistics of the whole image, and
`strongest` the detector's greatest score for each class.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from patchforest.core import parallel
from patchforest.core.arrays import Bytes, Floats, Ints, unit_rows
from patchforest.core.compiled import aligned_zeros, padded
from patchforest.features.dense import tone
from patchforest.features.dense.views import MIRROR, SYMMETRIES
from patchforest.features.patches import Patches
from patchforest.features.sites import sites_of
from patchforest.method.classify.rare import Rarity
from patchforest.method.classify.sums import COUNT_CELLS, QUADRANTS, accumulate, finish
from patchforest.method.evidence.detector import Detector, peaks_of
from patchforest.method.forest.trees import Forest

FOREST_BLOCKS = ("residual", "grid", "variance", "count", "colour")
BLOCKS = (*FOREST_BLOCKS, "rare", "whole", "strongest")
SHRINKAGE = 0.3  # of each leaf's covariance, toward a sphere
_MAX_ROWS = 100_000  # sampled patches: enough for 64 x 64 covariances in 40 leaves
_CHUNK = 1024  # patches projected at a time, so that they are still in cache when summed


@dataclass(frozen=True)
class Pooling:
    forest: Forest
    symmetry: str
    components: Floats  # (dimensions, components), the latter padded with zeros to whole lanes
    leaf_mean: Floats  # (codewords, components)
    leaf_variance: Floats  # (codewords, components)
    leaf_whitener: Floats  # (codewords, components, components)
    colour: bool  # whether descriptors end in the dimensions of `tone`
    n_whole: int
    rarity: Rarity | None = None
    detector: Detector | None = None

    @cached_property
    def blocks(self) -> dict[str, slice]:
        size, n_words = self.leaf_mean.size, len(self.leaf_mean)
        colour = tone.HISTOGRAM_BINS * self.colour
        rare = self.rarity.mean.size if self.rarity else 0
        sizes = size, QUADRANTS * size, size, COUNT_CELLS * n_words, colour, rare, self.n_whole
        every = *sizes, len(self.detector.curves) if self.detector else 0
        ends = np.cumsum(every).tolist()
        return {b: slice(end - n, end) for b, n, end in zip(BLOCKS, every, ends, strict=True) if n}

    @property
    def size(self) -> int:
        return max(block.stop for block in self.blocks.values())

    def by_block(self, weights: Mapping[str, float]) -> Floats:
        """Spread a weight for each block over the vector. Blocks that are not named get 0."""
        sizes = [block.stop - block.start for block in self.blocks.values()]
        return np.array([weights.get(name, 0) for name in self.blocks], np.float32).repeat(sizes)

    def by_dimension(self, weights: Floats) -> Floats:
        """Spread a weight for each codeword over the vector, keeping the blocks' lengths."""
        result = np.ones(self.size, np.float32)
        for name in BLOCKS[:4]:
            block = result[self.blocks[name]].reshape(len(weights), -1)
            block *= (weights / np.sqrt(np.mean(weights**2)))[:, None]
        return result

    @cached_property
    def _passes(self) -> list[tuple[Floats, Floats, Forest, Ints]]:
        """For each turn: the projection, and its views' signs, trees and cells.

        Every component is even or odd under mirroring, so a mirrored view needs only signs.
        """
        n, views = len(self.components), SYMMETRIES[self.symmetry]
        passes = []
        for plain in (view for view in views if not view.mirrored):
            pair = [view for view in views if view.turns == plain.turns]
            signs = np.ones((len(pair), self.components.shape[1]), np.float32)
            if len(pair) > 1:
                signs[1] = _parity(self.components)
            projection = self.components[np.argsort(plain.order(n))]
            trees = self.forest.for_views([view.order(n) for view in pair])
            passes.append((projection, signs, trees, np.stack([v.moved_cells(4) for v in pair])))
        return passes

    def vector(
        self, patches: Patches, out: Floats | None = None, peaks: Floats | None = None
    ) -> Floats:
        """A training image's `peaks` are given, since they must be held out."""
        if self.detector and peaks is None:
            peaks = peaks_of(self.detector.scores(sites_of(patches)))
        out = np.empty(self.size, np.float32) if out is None else out
        n_words, width = self.leaf_mean.shape
        sums = aligned_zeros(n_words * (QUADRANTS + 1) * width, np.float32)
        counts = np.zeros((n_words, COUNT_CELLS), np.float32)
        cells, areas = patches.cells(4), patches.areas()
        projected = aligned_zeros(_CHUNK * width, np.float32).reshape(_CHUNK, width)
        for projection, signs, trees, moved in self._passes:
            leaves = trees.leaves(patches.descriptors)
            for part in parallel.slices(len(patches), _CHUNK):
                z = projected[: part.stop - part.start]
                np.matmul(patches.descriptors[:, part].astype(np.float32).T, projection, out=z)
                accumulate(z, part.start, signs, leaves, moved, cells, areas, sums, counts)
        finish(sums, counts, self.leaf_mean, self.leaf_variance, self.leaf_whitener, out)
        if self.colour:
            out[self.blocks["colour"]] = np.sqrt(tone.histogram(patches.descriptors, areas))
        if self.rarity:
            out[self.blocks["rare"]] = self.rarity.vector(patches)
        for name, block in self.blocks.items():
            if name == "whole":
                out[block] = np.ravel(patches.whole)  # type: ignore[arg-type]
            elif name == "strongest":
                out[block] = peaks
            else:
                out[block] /= max(float(np.linalg.norm(out[block])), 1e-12)
        return out


def fit_pooling(
    forest: Forest, rows: Bytes, symmetry: str, n_components: int, colour: bool, n_whole: int
) -> Pooling:
    """Fit to a sample of training descriptors, (patches, dimensions)."""
    rows = rows[:: -(-len(rows) // _MAX_ROWS)].copy()
    views = SYMMETRIES[symmetry]
    for i, view in enumerate(views):
        rows[i :: len(views)] = rows[i :: len(views)].take(view.order(rows.shape[1]), axis=1)
    values = rows.astype(np.float32)
    components = _principal_components(values, n_components, MIRROR in views)
    z = values @ components

    def describe_leaves(leaf: Bytes) -> list[tuple[Floats, Floats, Floats]]:
        return [_leaf_statistics(z[leaf == i]) for i in range(forest.n_leaves)]

    trees = parallel.each(describe_leaves, forest.leaves_of_rows(rows))
    by_leaf = zip(*(leaf for tree in trees for leaf in tree), strict=True)
    mean, variance, whitener = (np.array(part, np.float32) for part in by_leaf)
    return Pooling(forest, symmetry, components, mean, variance, whitener, colour, n_whole)


def _principal_components(values: Floats, n_components: int, mirrored: bool) -> Floats:
    centred = values - values.mean(axis=0)
    scatter = (centred.T @ centred).astype(np.float64)
    if mirrored:
        order = MIRROR.order(len(scatter))
        scatter += scatter[np.ix_(order, order)]
    components = np.linalg.eigh(scatter)[1][:, ::-1][:, :n_components]
    if mirrored:  # only equal eigenvalues can have mixed an even vector with an odd one
        components = unit_rows((components + _parity(components) * components[order]).T).T
    padding = padded(components.shape[1]) - components.shape[1]
    return np.ascontiguousarray(np.pad(components, ((0, 0), (0, padding))), np.float32)


def _parity(components: Floats) -> Floats:
    """1 for a component that mirroring keeps, and -1 for one that it negates."""
    return np.copysign(1, np.vecdot(components.T, components[MIRROR.order(len(components))].T))


def _leaf_statistics(z: Floats) -> tuple[Floats, Floats, Floats]:
    """The mean, the variances, and a matrix that whitens residuals from the right."""
    n, width = max(len(z), 1), z.shape[1]
    mean = z.sum(axis=0, dtype=np.float64) / n
    residuals = z - mean.astype(np.float32)
    covariance = (residuals.T @ residuals / n).astype(np.float64)
    sphere = np.trace(covariance) / width + 1  # + 1: descriptors are rounded to whole numbers
    shrunk = (1 - SHRINKAGE) * covariance + SHRINKAGE * sphere * np.eye(width)
    whitener = np.linalg.inv(np.linalg.cholesky(shrunk)).T
    return mean, np.diag(covariance) + sphere / 100, whitener
