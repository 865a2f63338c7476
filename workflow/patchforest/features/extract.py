"""From files or arrays to patches, with either descriptor."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, TypeVar

from patchforest import parallel
from patchforest.arrays import Bytes
from patchforest.data.bands import composite
from patchforest.data.images import read_image
from patchforest.data.manifest import Picture
from patchforest.data.reading import Reading
from patchforest.errors import InputError
from patchforest.features.describe import band_patches, sift_patches
from patchforest.features.patches import Patches

T = TypeVar("T")
Source = Any  # a Picture, a path, an array or a PIL image

_BATCH = 4  # images that a thread takes at a time


class Extractor:
    def __init__(self, settings: Mapping[str, Any]) -> None:
        self.settings = {key: value for key, value in settings.items() if key != "weights_folder"}
        self._size = {"max_edge": settings["max_edge"], "min_area": settings["min_edge"] ** 2}
        self._reading = Reading.of(settings)
        self._describe: Callable[[Sequence[Bytes]], list[Patches]] = self._sift
        if settings["descriptor"] == "dinov2":
            from patchforest.features.dinov2 import Dinov2

            network = Dinov2(settings)
            self.settings["weights_digest"] = network.digest
            self._describe = lambda batch: network.describe([composite(p) for p in batch])
            self._size["max_edge"] *= 2  # the shorter edge is stretched to `max_edge` too

    def _sift(self, batch: Sequence[Bytes]) -> list[Patches]:
        geometry = [self.settings[key] for key in ("bin_sizes", "steps", "root_sift", "colour")]
        describe = band_patches if self._reading.bands else sift_patches
        return [describe(pixels, *geometry) for pixels in batch]

    def read(self, source: Source) -> Bytes:
        source, box = (source.path, source.box) if isinstance(source, Picture) else (source, None)
        return read_image(source, box, reading=self._reading, **self._size)

    def map(
        self, function: Callable[[Bytes, Patches], T], sources: Sequence[Source], progress: str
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
            patches = iter(self._describe(usable) if usable else ())
            return [
                p if isinstance(p, InputError) else function(composite(p), next(patches))
                for p in read
            ]

        batches = parallel.each(batch, parallel.slices(len(sources), _BATCH), progress)
        return chain.from_iterable(batches)
