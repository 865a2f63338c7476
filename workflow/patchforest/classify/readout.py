"""The loop's read-out step: pool the training images, self-train, fit and calibrate."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from patchforest import parallel
from patchforest.arrays import UNLABELED, Floats, Ints, one_hot, softmax
from patchforest.classify.calibrate import fit_temperature
from patchforest.classify.choose import choose_symmetry, choose_weights, pick_judges
from patchforest.classify.linear import Readout, standardize
from patchforest.classify.pooling import Pooling, fit_pooling
from patchforest.classify.ridge import Block, Ridge, gram
from patchforest.classify.selftrain import balanced_targets, self_train
from patchforest.classify.verdicts import Verdicts
from patchforest.features.patches import Images, Subset
from patchforest.forest.sample import Sample
from patchforest.forest.trees import Forest

HIDING_FOLDS = 5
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
    n_classes: int,
    symmetry: str,
    settings: Mapping[str, Any],
    scratch: Path | None = None,
) -> FittedReadout:
    """`symmetry` may be "auto". Vectors that do not fit one block wait in `scratch`."""
    forest = forest.pruned(settings["pooled_trees"], settings["pooled_leaves"])
    if symmetry == "auto":
        judges = pick_judges(labels)
        symmetry = choose_symmetry(forest, Subset(images, judges), labels[judges], groups[judges])
    whole = images[0].whole
    shape = settings["n_components"], settings["colour"], 0 if whole is None else len(whole)
    pooling = fit_pooling(forest, sample.rows[sample.even], symmetry, *shape)
    with tempfile.TemporaryDirectory(dir=scratch, suffix=".partial") as folder:
        blocks, scale, mean = _pool(pooling, images, labels, groups, settings, Path(folder))
        ridge = Ridge(blocks, settings["penalty"])
        learn = _self_trained if (labels == UNLABELED).any() else _supervised
        targets, temperature, verdicts = learn(ridge, labels, groups, n_classes)
        weights, bias = ridge.solve(targets)
    taught = np.bincount(labels[labels != UNLABELED], minlength=n_classes) > 0
    bias[~taught] = -np.inf
    return FittedReadout(Readout(pooling, scale, mean, weights, bias, temperature), verdicts)


def _deal(labels: Ints, groups: Ints, block_size: int) -> list[Ints]:
    """Deal whole groups into blocks, so that each block has its share of every class."""
    n_blocks = -(-len(labels) // block_size)
    order = np.lexsort((groups, labels))
    _, first, number = np.unique(groups[order], return_index=True, return_inverse=True)
    block = np.empty(len(labels), np.intp)
    block[order] = np.argsort(np.argsort(first))[number] % n_blocks
    if np.bincount(block).max() > 1.25 * block_size:  # a group too large to keep whole
        block[order] = np.arange(len(labels)) % n_blocks
    return [np.flatnonzero(block == b) for b in np.unique(block)]


def _pool(
    pooling: Pooling,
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
            scale = _scale(pooling, vectors, labels[members], groups[members], settings)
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


def _scale(
    pooling: Pooling, vectors: Floats, labels: Ints, groups: Ints, settings: Mapping[str, Any]
) -> Floats:
    weights = {block: settings[f"{block}_weight"] for block in pooling.blocks}
    if settings["tune_weights"]:
        judges = pick_judges(labels)
        kernels = {block: gram(vectors[judges, part]) for block, part in pooling.blocks.items()}
        weights = choose_weights(kernels, weights, labels[judges], groups[judges])
    sizes = [part.stop - part.start for part in pooling.blocks.values()]
    return np.sqrt(list(weights.values()), dtype=np.float32).repeat(sizes)


def _supervised(
    ridge: Ridge, labels: Ints, groups: Ints, n_classes: int
) -> tuple[Floats, float, Verdicts]:
    known = one_hot(labels, n_classes)
    targets = balanced_targets(known)
    scores = ridge.scores(targets, groups).held_out
    fair = _has_classmate(labels, groups)
    temperature = fit_temperature(scores, labels, fair)
    return targets, temperature, Verdicts(known, softmax(scores / temperature), scores, temperature)


def _self_trained(
    ridge: Ridge, labels: Ints, groups: Ints, n_classes: int
) -> tuple[Floats, float, Verdicts]:
    """Trial 0 is the real one. Each further trial hides a fifth of the labels, to be scored."""
    labeled, known = labels != UNLABELED, one_hot(labels, n_classes)
    fold = np.full(len(labels), -1)
    size = -(-labeled.sum() // HIDING_FOLDS)
    for number, members in enumerate(_deal(labels[labeled], groups[labeled], size)):
        fold[np.flatnonzero(labeled)[members]] = number
    trials = [known, *(known * (fold != number)[:, None] for number in range(fold.max() + 1))]
    result = self_train(ridge, np.stack(trials))
    unseen = fold + 1, np.arange(len(labels))  # for each image, a trial without its label
    fair = labeled & _has_classmate(labels, fold)
    held_out, fitted = result.scores.held_out[unseen], result.scores.fitted[unseen]
    temperature = fit_temperature(held_out, labels, fair)
    verdicts = Verdicts(
        result.soft_labels[0],
        softmax(held_out / temperature),
        result.consensus[unseen],
        fit_temperature(fitted, labels, fair),
    )
    return result.targets[0], temperature, verdicts


def _has_classmate(labels: Ints, parts: Ints) -> np.ndarray:
    """Whether an image's class is still known when the image's part is left out."""
    classes, n_parts = np.unique(np.unique(np.c_[labels, parts], axis=0)[:, 0], return_counts=True)
    return np.isin(labels, classes[n_parts > 1])
