"""Dense SIFT at several scales, with each patch's tone."""

from math import inf
from pathlib import Path

from patchforest.core.arrays import Bytes
from patchforest.data.pictures.samples import Size
from patchforest.features.patches import Patches
from patchforest.settings.describing import Description


class Describer:
    seconds, megabytes, max_area = 0.004, 0, inf

    def __init__(self, description: Description) -> None:
        assert description.sift
        self.description, self._own = description, description.sift
        self.max_edge, self.min_area = self._own.max_edge, self._own.min_edge**2
        self.strip_area = self._own.spare_strips * self.max_edge**2 / 2
        self.dimensions = 128 + 8 * self._own.colour

    def n_patches(self, size: Size) -> int:
        """Bands add at most twice their composite's."""
        width, height = size
        return (3 if self.description.reading.bands else 1) * sum(
            (max(width - 1 - 3 * bin, 0) // step + 1) * (max(height - 1 - 3 * bin, 0) // step + 1)
            for bin, step in zip(self._own.bin_sizes, self._own.steps, strict=True)
        )

    def prepare(self, weights: Path | None) -> None:
        """SIFT has no weights."""

    def describe(self, pixels: Bytes) -> Patches:
        from patchforest.features.dense.describe import band_patches, sift_patches

        own, describe = self._own, band_patches if self.description.reading.bands else sift_patches
        return describe(pixels, own.bin_sizes, own.steps, own.root_sift, own.colour)
