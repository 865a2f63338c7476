"""Finding how a run's pictures are read, without measuring any of them twice."""

import json
from pathlib import Path

from patchforest.core import parallel
from patchforest.core.files import atomic
from patchforest.data.manifest import Catalog
from patchforest.data.pictures.images import measure_images
from patchforest.data.pictures.levels import Measure, find_reading
from patchforest.settings.describing import Reading


def reading_of(catalog: Catalog, given: Reading, memory: Path) -> Reading:
    """The user's own test pictures take no part. Measures are kept in the file `memory`."""
    listed = zip(catalog.pictures, catalog.digests, strict=True)
    paths = {d.partition("#")[0]: picture.path for picture, d in listed if picture.split != "test"}
    known = json.loads(memory.read_bytes()) if memory.exists() else {}
    if unseen := [digest for digest in paths if digest not in known]:
        with parallel.threads(None):
            measures = measure_images([paths[digest] for digest in unseen], given)
        known |= {d: m and list(vars(m).values()) for d, m in zip(unseen, measures, strict=True)}
        with atomic(memory) as temporary:
            temporary.write_text(json.dumps(known))
    return find_reading([known[digest] and Measure(*known[digest]) for digest in paths], given)
