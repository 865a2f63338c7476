"""The pictures that a config names, with all their labels."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from patchforest.data.datasets import DATASETS, Dataset, dataset_folder, dataset_manifest, fetch
from patchforest.data.groups import with_groups
from patchforest.data.manifest import Manifest
from patchforest.data.relabel import relabel_from
from patchforest.data.scan import scan_images, scan_unlabeled
from patchforest.data.sides import settle, side_with_labels
from patchforest.data.split import require_classes
from patchforest.data.walk import absolute
from patchforest.errors import InputError
from patchforest.plan.code import code_digest
from patchforest.plan.digests import Catalog, Digests
from patchforest.plan.labels import TypedLabels, typed_under
from patchforest.plan.naming import RESULTS, home_of
from patchforest.typed.edits import SUGGESTIONS


@dataclass(frozen=True)
class Source:
    title: str
    origin: str  # the built-in dataset's name, or the absolute path of the user's folder or table
    root: str  # the folder that relative paths start from
    dataset: Dataset | None
    catalog: Catalog
    new: Catalog  # pictures that are only to be classified
    typed: TypedLabels | None


def place(config: Mapping[str, Any], key: str) -> Path:
    return Path(config[key]).expanduser()


def read_source(config: Mapping[str, Any], with_typed: bool) -> Source:
    cache, dataset = place(config, "cache_dir"), None
    ours = [RESULTS, cache]  # folders whose pictures are not the user's
    if "images" in config:
        path = Path(absolute(config["images"]))
        manifest, origin = scan_images(path, ours, config.get("group")), str(path)
        title, root = (path.name, str(path)) if path.is_dir() else (path.stem, str(path.parent))
    else:
        title = origin = config["dataset"]
        dataset, data_dir = DATASETS[title], place(config, "data_dir")
        if title == "demo":  # drawn in a second, so that a dry run can show the whole DAG
            data_dir = cache / "demo" / code_digest("data.demo")[:8]
            fetch(title, data_dir)
        manifest, root = dataset_manifest(title, data_dir), str(dataset_folder(title, data_dir))
    new = scan_unlabeled(place(config, "predict"), ours) if "predict" in config else Manifest([])
    digests, typed = Digests(cache), None
    if with_typed:
        own, more = digests.by_picture(manifest), digests.by_picture(new)
        typed = TypedLabels(config.get("name"), title, origin, root, own, more)
    for table in (Path(absolute(name)) for name in config["labels"]):
        manifest = _with_table(manifest, table, root, typed)
    tested = side_with_labels(manifest)
    manifest = typed.laid_over(manifest) if typed else manifest
    manifest, untested = settle(with_groups(manifest, config.get("group"), root), tested)
    try:
        require_classes(p.known_label for p in manifest.pictures if p.split != "test")
    except InputError as error:
        raise InputError(" ".join([str(error), *manifest.notes])) from None
    if typed:
        typed.count(manifest)
    new = replace(new, pictures=list(dict.fromkeys([*untested, *new.pictures])))
    return Source(
        title, origin, root, dataset, digests.catalog(manifest), digests.catalog(new), typed
    )


def _with_table(manifest: Manifest, table: Path, root: str, typed: TypedLabels | None) -> Manifest:
    """What is typed into a run's own files is read from its home, where it goes sooner or later."""
    name = typed_under(table)
    if typed and (name == typed.name or table.resolve() == home_of(typed.name).resolve()):
        return manifest
    if typed and name and table.name == SUGGESTIONS and (table.exists() or home_of(name).exists()):
        return typed.laid_over(manifest, name)
    return relabel_from(manifest, table, root)
