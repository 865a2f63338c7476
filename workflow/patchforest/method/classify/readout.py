"""The loop's read-out step: pool the training images, self-train, fit and calibrate."""

import tempfile
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from patchforest.core import parallel
from patchforest.core.arrays import Floats, Ints
from patchforest.features.patches import Images, Subset
from patchforest.method.classify.balance import class_mean
from patchforest.method.classify.choose import choose_symmetry, choose_weights, pick_panel
from patchforest.method.classify.folds import deal_blocks
from patchforest.method.classify.linear import Readout, standardize
from patchforest.method.classify.opinions import Opinions
from patchforest.method.classify.pooling import Pooling, fit_pooling
from patchforest.method.classify.ridge import Block, Ridge, gram
from patchforest.method.classify.teach import teach
from patchforest.method.forest.sample import Sample
from patchforest.method.forest.trees import Forest
from patchforest.method.topics.classes import SoftLabels, background_share
from patchforest.settings.stages import ReadoutSettings

_STORED = np.iinfo(np.int16).max  # vectors have unit length, so every value is within +-1


@dataclass(frozen=True)
class FittedReadout:
    readout: Readout
    opinions: Opinions


def fit_readout(
    forest: Forest,
    sample: Sample,
    images: Images,
    labels: Ints,
    groups: Ints,
    previous: FittedReadout | None,
    soft: SoftLabels | None,
    settings: ReadoutSettings,
    scratch: Path,
) -> FittedReadout:
    """Iteration 0 chooses the symmetry for all. Vectors past one block wait in `scratch`.

    Leaves count for more where the `soft` labels that grew the forest say object, not background.
    """
    kept = np.flatnonzero(~sample.strays)
    images, labels, groups = Subset(images, kept), labels[kept], groups[kept]
    if previous:
        settings = replace(settings, symmetry=previous.readout.pooling.symmetry)  # type: ignore[arg-type]
    pooling = choose_pooling(forest, sample, images, labels, groups, settings)
    emphasis = np.ones(pooling.size, np.float32)
    if soft:
        words = pooling.forest.codewords(pooling.forest.leaves_of_rows(sample.rows[sample.even]))
        share = 1 - background_share(soft, words, len(pooling.leaf_mean))
        emphasis = pooling.by_dimension(share**settings.object_emphasis)
    scratch.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        blocks, scale, mean = _pool(
            pooling, emphasis, images, labels, groups, settings, Path(folder)
        )
        weights, bias, temperature, opinions = teach(
            Ridge(blocks, settings.penalty), labels, groups
        )
    readout = Readout(pooling, scale, mean, weights, bias, temperature)
    return FittedReadout(readout, opinions.with_strays(sample.strays))


def choose_pooling(
    forest: Forest,
    sample: Sample,
    images: Images,
    labels: Ints,
    groups: Ints,
    settings: ReadoutSettings,
) -> Pooling:
    forest = forest.pruned(settings.pooled_trees, settings.pooled_leaves)
    symmetry, whole = str(settings.symmetry), images[0].whole
    if symmetry == "auto":
        panel = pick_panel(labels)
        symmetry = choose_symmetry(forest, Subset(images, panel), labels[panel], groups[panel])
    shape = settings.n_components, settings.colour, 0 if whole is None else len(whole)
    return fit_pooling(forest, sample.rows[sample.even], symmetry, *shape)


def _pool(
    pooling: Pooling,
    emphasis: Floats,
    images: Images,
    labels: Ints,
    groups: Ints,
    settings: ReadoutSettings,
    folder: Path,
) -> tuple[list[Block], Floats, Floats]:
    """Pool every image. The labelled ones set the weights of the vector's parts, and its mean."""

    def fill(members: Ints, vectors: Floats) -> Floats:
        rows = list(zip(members.tolist(), vectors, strict=True))
        parallel.run(lambda row: pooling.vector(images[row[0]], row[1]), rows, "pooling")
        return vectors

    dealt = deal_blocks(labels, groups, settings.block_size)
    # Dealt into many blocks, a few labels would leave no block with enough of them.
    first = dealt[0] if len(dealt) == 1 else pick_panel(labels)
    buffer = np.empty((max(map(len, [first, *dealt])), pooling.size), np.float32)
    vectors = fill(first, buffer[: len(first)])
    scale = emphasis * choose_scale(pooling, vectors, labels[first], groups[first], settings)
    mean = class_mean(vectors, labels[first]) * scale
    blocks: list[Block] = []
    for members in dealt:
        if len(dealt) > 1:
            vectors = fill(members, buffer[: len(members)])
        parallel.run(partial(standardize, scale=scale, mean=mean), vectors)
        kernel = gram(vectors)
        if len(dealt) == 1:
            return [Block(members, lambda: buffer, kernel)], scale, mean
        path = folder / str(len(blocks))
        with path.open("wb") as file:
            for vector in vectors:
                file.write(np.rint(vector * _STORED).astype(np.int16).data)
        blocks.append(Block(members, partial(_reload, path, vectors), kernel))
    return blocks, scale, mean


def _reload(path: Path, vectors: Floats) -> Floats:
    def read(row: int) -> None:
        size = vectors.shape[1]
        stored = np.fromfile(path, np.int16, size, offset=2 * row * size)
        np.multiply(stored, np.float32(1 / _STORED), out=vectors[row])

    parallel.run(read, range(len(vectors)))
    return vectors


def choose_scale(
    pooling: Pooling, vectors: Floats, labels: Ints, groups: Ints, settings: ReadoutSettings
) -> Floats:
    """For each dimension, the root of its block's weight."""
    weights = {block: getattr(settings, f"{block}_weight") for block in pooling.blocks}
    if settings.tune_weights:
        panel = pick_panel(labels)
        kernels = {block: gram(vectors[panel, part]) for block, part in pooling.blocks.items()}
        weights = choose_weights(kernels, weights, labels[panel], groups[panel])
    sizes = [part.stop - part.start for part in pooling.blocks.values()]
    return np.sqrt(list(weights.values()), dtype=np.float32).repeat(sizes)
