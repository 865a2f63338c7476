"""The loop's read-out step: pool the training images, self-train, fit and calibrate."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from patchforest import parallel
from patchforest.arrays import UNLABELED, Floats, Ints
from patchforest.classify.choose import choose_symmetry, choose_weights, pick_judges
from patchforest.classify.folds import deal_folds
from patchforest.classify.linear import Readout, standardize
from patchforest.classify.pooling import Pooling, fit_pooling
from patchforest.classify.ridge import Block, Ridge, gram
from patchforest.classify.teach import teach
from patchforest.classify.verdicts import Verdicts
from patchforest.features.patches import Images, Subset
from patchforest.files import PARTIAL
from patchforest.forest.sample import Sample
from patchforest.forest.trees import Forest
from patchforest.topics.classes import SoftLabels, background_share

_STORED = np.iinfo(np.int16).max  # vectors have unit length, so every value is within +-1


@dataclass(frozen=True)
class FittedReadout:
    readout: Readout
    verdicts: Verdicts


def fit_readout(
    forest: Forest,
    sample: Sample,
    images: Images,
    labels: Ints,
    groups: Ints,
    previous: FittedReadout | None,
    soft: SoftLabels | None,
    settings: Mapping[str, Any],
    scratch: Path | None = None,
) -> FittedReadout:
    """Iteration 0 chooses the symmetry for all. Vectors past one block wait in `scratch`.

    Leaves count for more where the `soft` labels that grew the forest say object, not background.
    """
    if previous:
        settings = {**settings, "symmetry": previous.readout.pooling.symmetry}
    pooling = choose_pooling(forest, sample, images, labels, groups, settings)
    emphasis = np.ones(pooling.size, np.float32)
    if soft:
        words = pooling.forest.codewords(pooling.forest.leaves_of_rows(sample.rows[sample.even]))
        share = 1 - background_share(soft, words, len(pooling.leaf_mean))
        emphasis = pooling.by_dimension(share ** settings["object_emphasis"])
    with tempfile.TemporaryDirectory(dir=scratch, suffix=PARTIAL) as folder:
        blocks, scale, mean = _pool(
            pooling, emphasis, images, labels, groups, settings, Path(folder)
        )
        weights, bias, temperature, verdicts = teach(
            Ridge(blocks, settings["penalty"]), labels, groups
        )
    return FittedReadout(Readout(pooling, scale, mean, weights, bias, temperature), verdicts)


def choose_pooling(
    forest: Forest,
    sample: Sample,
    images: Images,
    labels: Ints,
    groups: Ints,
    settings: Mapping[str, Any],
) -> Pooling:
    forest = forest.pruned(settings["pooled_trees"], settings["pooled_leaves"])
    symmetry, whole = settings["symmetry"], images[0].whole
    if symmetry == "auto":
        judges = pick_judges(labels)
        symmetry = choose_symmetry(forest, Subset(images, judges), labels[judges], groups[judges])
    shape = settings["n_components"], settings["colour"], 0 if whole is None else len(whole)
    return fit_pooling(forest, sample.rows[sample.even], symmetry, *shape)


def _deal(labels: Ints, groups: Ints, block_size: int) -> list[Ints]:
    """Deal whole groups into blocks, so that each block has its share of every class."""
    n_blocks = -(-len(labels) // block_size)
    block = deal_folds(labels, groups, n_blocks)
    if np.bincount(block).max() > 1.25 * block_size:  # a group too large to keep whole
        block = deal_folds(labels, np.arange(len(labels)), n_blocks)
    return [np.flatnonzero(block == b) for b in np.unique(block)]


def _pool(
    pooling: Pooling,
    emphasis: Floats,
    images: Images,
    labels: Ints,
    groups: Ints,
    settings: Mapping[str, Any],
    folder: Path,
) -> tuple[list[Block], Floats, Floats]:
    """Pool every image. The first block sets the weights of the vector's parts, and its mean."""
    dealt = _deal(labels, groups, settings["block_size"])
    dealt.sort(key=lambda members: -(labels[members] != UNLABELED).sum())
    buffer = np.empty((max(map(len, dealt)), pooling.size), np.float32)
    blocks: list[Block] = []
    for members in dealt:
        vectors = buffer[: len(members)]
        rows = list(zip(members.tolist(), vectors, strict=True))
        parallel.run(lambda row: pooling.vector(images[row[0]], row[1]), rows, "pooling")
        if not blocks:
            scale = emphasis * choose_scale(
                pooling, vectors, labels[members], groups[members], settings
            )
            mean = vectors.mean(axis=0) * scale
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
    pooling: Pooling, vectors: Floats, labels: Ints, groups: Ints, settings: Mapping[str, Any]
) -> Floats:
    """For each dimension, the root of its block's weight."""
    weights = {block: settings[f"{block}_weight"] for block in pooling.blocks}
    if settings["tune_weights"]:
        judges = pick_judges(labels)
        kernels = {block: gram(vectors[judges, part]) for block, part in pooling.blocks.items()}
        weights = choose_weights(kernels, weights, labels[judges], groups[judges])
    sizes = [part.stop - part.start for part in pooling.blocks.values()]
    return np.sqrt(list(weights.values()), dtype=np.float32).repeat(sizes)
