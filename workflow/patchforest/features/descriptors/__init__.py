"""One module for each descriptor, named as in the config, with a class `Describer`.

The planner reads these modules too, so they import their kernels only when they describe.
"""

from importlib import import_module
from pathlib import Path
from typing import Protocol

from patchforest.core.arrays import Bytes
from patchforest.data.pictures.samples import Size
from patchforest.features.patches import Patches
from patchforest.settings.describing import Description


class Descriptor(Protocol):
    description: Description  # after `prepare`, with all that a model must know of it
    max_edge: int  # px: pictures are read at no more than this ...
    min_area: int  # ... enlarged to about this ...
    max_area: float  # ... or shrunk to about this
    strip_area: float  # that `max_edge` leaves a long strip
    dimensions: int  # of one patch's descriptor
    seconds: float  # about, for each megabyte of descriptors
    megabytes: int  # that describing holds, whatever the pictures

    def __init__(self, description: Description) -> None: ...

    def n_patches(self, size: Size) -> int:
        """For pixels of that size."""

    def prepare(self, weights: Path | None) -> None:
        """Load what `describe` needs. `weights` is where the workflow has put them, if it has."""

    def describe(self, pixels: Bytes) -> Patches: ...


def descriptor_of(description: Description) -> Descriptor:
    """Of one of a description's `parts`, or else of its first."""
    return import_module(f"{__name__}.{description.names[0]}").Describer(description)
