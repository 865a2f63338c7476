"""Set aside unusable and contradictory pictures, and group near-copies."""

from patchforest.data.manifest import Catalog
from patchforest.data.survey import survey
from patchforest.features.store import Store
from patchforest.report.outcomes import Survey


def run(pictures: Catalog, store: Store) -> Survey:
    entries, unusable = survey(pictures.pictures, pictures.digests, store.reasons, store.thumbnail)
    return Survey.of(entries, [*pictures.skipped, *unusable])
