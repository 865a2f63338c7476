"""The feedback loop in memory. The workflow's rules take the same steps, one job each."""

from collections.abc import Iterator, Mapping
from typing import Any

from patchforest.arrays import Ints
from patchforest.assemble import assemble
from patchforest.classify.readout import fit_readout
from patchforest.classify.strays import screened_sample
from patchforest.features.patches import Images
from patchforest.forest.codebook import encode, grow_codebook
from patchforest.model import Model
from patchforest.topics.classes import SoftLabels, has_settled
from patchforest.topics.fit import fit_topics
from patchforest.topics.soft_labels import label_patches


def iterate(
    images: Images,
    labels: Ints,
    groups: Ints,
    classes: list[Any],
    settings: Mapping[str, Any],
    describing: Mapping[str, Any],
    seed: int,
) -> Iterator[Model]:
    """Yield each iteration's model, until the soft labels settle or the iterations are spent."""
    sample = screened_sample(images, labels, groups, settings, seed)
    soft: SoftLabels | None = None
    fitted = readout = None
    for i in range(settings["iterations"] + 1):
        taught = soft if settings["patch_feedback"] else None
        forest = grow_codebook(sample, labels, taught, settings, seed, i)
        encoding = encode(forest, images, sample)
        if settings["readout"]:
            readout = fit_readout(forest, sample, images, labels, groups, readout, taught, settings)
        verdicts = readout.verdicts if readout else None
        fitted = fit_topics(encoding, labels, verdicts, fitted, soft, settings, seed)
        soft = label_patches(encoding, fitted, soft)
        yield assemble(classes, labels, describing, i, forest, fitted, readout)
        if has_settled(soft.change, settings["tolerance"]):
            return
