"""The feedback loop in memory. The workflow's rules take the same steps, one job each."""

from collections.abc import Iterator, Mapping
from typing import Any

from patchforest.arrays import Ints
from patchforest.assemble import assemble
from patchforest.classify.readout import FittedReadout, fit_readout
from patchforest.config import describing
from patchforest.features.patches import Images
from patchforest.forest.codebook import encode, grow_codebook
from patchforest.forest.sample import draw_sample
from patchforest.model import Model
from patchforest.topics.fit import fit_topics
from patchforest.topics.soft_labels import has_settled, label_patches


def iterate(
    images: Images,
    labels: Ints,
    groups: Ints,
    classes: list[Any],
    settings: Mapping[str, Any],
    seed: int,
) -> Iterator[tuple[Model, FittedReadout | None]]:
    """Yield each iteration's model, until the soft labels settle or the iterations are spent."""
    sample = draw_sample(images, labels, settings["n_patches"], seed)
    soft = fitted = readout = None
    for i in range(settings["iterations"] + 1):
        forest = grow_codebook(sample, labels, soft, settings, seed, i)
        encoding = encode(forest, images, sample)
        if settings["readout"]:
            symmetry = readout.readout.pooling.symmetry if readout else settings["symmetry"]
            training = images, labels, groups, len(classes)
            readout = fit_readout(forest, sample, *training, symmetry, settings)
        verdicts = readout.verdicts if readout else None
        fitted = fit_topics(encoding, labels, len(classes), verdicts, fitted, soft, settings, seed)
        soft = label_patches(encoding, fitted, soft)
        yield assemble(classes, labels, describing(settings), i, forest, fitted, readout), readout
        if has_settled(soft.change, settings["tolerance"]):
            return
