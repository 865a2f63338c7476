"""From files or arrays to patches, with any descriptor."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import TypeVar

from patchforest.core import parallel
from patchforest.core.arrays import Bytes
from patchforest.core.errors import InputError
from patchforest.data.manifest import Picture
from patchforest.data.pictures.bands import composite
from patchforest.data.pictures.images import Source, read_image
from patchforest.features.descriptors import descriptor_of
from patchforest.features.patches import Patches
from patchforest.settings.describing import Description

T = TypeVar("T")

_BATCH = 4  # images that a thread takes at a time


class Extractor:
    def __init__(self, description: Description, weights: Path | None = None) -> None:
        self._descriptor = descriptor_of(description)
        self._descriptor.prepare(weights)
        self.description = self._descriptor.description

    def read(self, source: Source | Picture) -> Bytes:
        source, box = (source.path, source.box) if isinstance(source, Picture) else (source, None)
        size = {"max_edge": self._descriptor.max_edge, "min_area": self._descriptor.min_area}
        return read_image(source, box, reading=self.description.reading, **size)

    def map(
        self,
        function: Callable[[Bytes, Patches], T],
        sources: Sequence[Source | Picture],
        progress: str,
    ) -> Iterator[T | InputError]:
        """`function(pixels, patches)` for each source in order, or why it is unusable."""

        def attempt(source: Source) -> Bytes | InputError:
            try:
                return self.read(source)
            except InputError as error:
                return error

        def batch(part: slice) -> list[T | InputError]:
            read = [attempt(source) for source in sources[part]]
            usable = [pixels for pixels in read if not isinstance(pixels, InputError)]
            patches = iter(self._descriptor.describe(usable) if usable else ())
            return [
                p if isinstance(p, InputError) else function(composite(p), next(patches))
                for p in read
            ]

        batches = parallel.each(batch, parallel.slices(len(sources), _BATCH), progress)
        return chain.from_iterable(batches)
