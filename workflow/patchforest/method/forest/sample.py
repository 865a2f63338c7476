"""The fixed sample of training patches that every forest is grown on."""

from dataclasses import dataclass

import numpy as np

from patchforest.core import parallel
from patchforest.core.arrays import UNLABELED, Bools, Bytes, Ints
from patchforest.features.patches import CELLS, Images


@dataclass(frozen=True)
class Sample:
    """The first forest takes the labelled images' rows, and all else the `even` ones.

    Where labels are few, labelled images give further rows, so that both sets are of full size.
    """

    rows: Bytes  # (patches, dimensions)
    image: Ints  # (patches,) ascending
    cell: Bytes  # (patches,) row by row
    even: Bools  # (patches,) the same number from every image but the strays
    strays: Bools  # (images,) those that give no patch, and that nothing is to be learnt from


def draw_sample(
    images: Images, labels: Ints, n_patches: int, seed: int, strays: Bools | None = None
) -> Sample:
    """The other images give the very patches that they would give if the `strays` were absent."""
    strays = np.zeros(len(labels), bool) if strays is None else strays
    labeled, kept = labels != UNLABELED, np.flatnonzero(~strays).tolist()
    share, labeled_share = -(-n_patches // len(kept)), -(-n_patches // labeled.sum())

    def draw(place: int) -> tuple[Bytes, Ints, Ints, Bools]:
        i = kept[place]
        patches = images[i]
        count = min(labeled_share if labeled[i] else share, len(patches))
        chosen = np.random.default_rng([seed, place]).choice(len(patches), count, replace=False)
        rows = patches.descriptors.take(chosen, axis=1).T
        return (
            rows,
            np.full(count, i, np.int32),
            patches.cells(CELLS)[chosen],
            np.arange(count) < share,
        )

    parts = parallel.each(draw, range(len(kept)), "sampling patches")
    rows, image, cell, even = map(np.concatenate, zip(*parts, strict=True))
    return Sample(np.ascontiguousarray(rows), image, cell.astype(np.uint8), even, strays)
