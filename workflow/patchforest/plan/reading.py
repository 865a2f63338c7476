"""Finding how a run's pictures are read, without measuring any of them twice."""

import json
from pathlib import Path

from patchforest import parallel
from patchforest.data.images import measure_images
from patchforest.data.levels import Measure, find_reading
from patchforest.data.reading import Reading
from patchforest.files import atomic
from patchforest.plan.code import code_digest
from patchforest.plan.digests import Catalog
from patchforest.plan.jobs import digest_of


def reading_of(catalog: Catalog, given: Reading, cache: Path) -> Reading:
    """The user's own test pictures take no part."""
    listed = zip(catalog.pictures, catalog.digests, strict=True)
    paths = {d.partition("#")[0]: picture.path for picture, d in listed if picture.split != "test"}
    kind = digest_of([given.channels, bool(given.levels), code_digest("data.images")])
    memory = cache / "measures" / f"{kind}.json"
    known = json.loads(memory.read_bytes()) if memory.exists() else {}
    if unseen := [digest for digest in paths if digest not in known]:
        with parallel.threads(None):
            measures = measure_images([paths[digest] for digest in unseen], given)
        known |= {d: m and list(vars(m).values()) for d, m in zip(unseen, measures, strict=True)}
        with atomic(memory) as temporary:
            temporary.write_text(json.dumps(known))
    return find_reading([known[digest] and Measure(*known[digest]) for digest in paths], given)
