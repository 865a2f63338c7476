"""Mirrored and turned views of an image, without describing it again.

Mirroring or turning a patch only permutes SIFT's dimensions, and moves the patch to another cell.
"""

from dataclasses import dataclass

import numpy as np

from patchforest.core.arrays import Ints
from patchforest.features.dense.sift import DIMENSIONS, ORIENTATIONS, SIDE


@dataclass(frozen=True)
class View:
    """Turned by quarters to the left as `np.rot90` does, and then mirrored left to right."""

    turns: int
    mirrored: bool

    def _apply(self, array: Ints) -> Ints:
        turned = np.rot90(array, self.turns)
        return turned[:, ::-1] if self.mirrored else turned

    def order(self, n_dimensions: int) -> Ints:
        """The view's descriptors are `descriptors[order]`."""
        order = np.arange(n_dimensions)
        if self.turns or self.mirrored:
            bins = self._apply(order[:DIMENSIONS].reshape(SIDE, SIDE, ORIENTATIONS))
            angles = np.arange(ORIENTATIONS)
            angles = ORIENTATIONS // 2 - angles if self.mirrored else angles
            order[:DIMENSIONS] = bins[..., (angles + 2 * self.turns) % ORIENTATIONS].ravel()
        return order

    def moved_cells(self, n: int) -> Ints:
        """Where each cell of an n x n grid lies in the view."""
        return np.argsort(self._apply(np.arange(n * n).reshape(n, n)).ravel())


MIRROR = View(0, True)
SYMMETRIES = {
    "none": (View(0, False),),
    "mirror": (View(0, False), MIRROR),
    "turns": tuple(View(turns, mirrored) for turns in range(4) for mirrored in (False, True)),
}
