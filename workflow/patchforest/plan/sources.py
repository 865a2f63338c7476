"""The pictures that a config names."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from patchforest.data.datasets import DATASETS, Dataset, dataset_folder, dataset_manifest, fetch
from patchforest.data.labels import overlay_labels
from patchforest.data.scan import scan_images, scan_unlabeled
from patchforest.data.split import require_classes
from patchforest.data.walk import absolute
from patchforest.plan.code import code_digest
from patchforest.plan.digests import Catalog, catalog

RESULTS = Path("results")


@dataclass(frozen=True)
class Source:
    name: str
    origin: str  # the built-in dataset's name, or the absolute path of the user's folder or CSV
    dataset: Dataset | None
    catalog: Catalog


def place(config: Mapping[str, Any], key: str) -> Path:
    return Path(config[key]).expanduser()


def training_source(config: Mapping[str, Any]) -> Source:
    cache, dataset = place(config, "cache_dir"), None
    if "images" in config:
        path = Path(absolute(config["images"]))
        manifest, origin = scan_images(path, _ours(config)), str(path)
        name, root = (path.name, path) if path.is_dir() else (path.stem, path.parent)
    else:
        name = origin = config["dataset"]
        dataset, data_dir = DATASETS[name], place(config, "data_dir")
        if name == "demo":  # drawn in a second, so that a dry run can show the whole DAG
            data_dir = cache / "demo" / code_digest("data.demo")[:8]
            fetch(name, data_dir)
        manifest, root = dataset_manifest(name, data_dir), dataset_folder(name, data_dir)
    manifest = overlay_labels(manifest, [Path(csv).expanduser() for csv in config["labels"]], root)
    require_classes(p.given or p.label for p in manifest.pictures if p.split != "test")
    return Source(name, origin, dataset, catalog(manifest, cache))


def new_pictures(config: Mapping[str, Any]) -> Catalog | None:
    if "predict" not in config:
        return None
    manifest = scan_unlabeled(place(config, "predict"), _ours(config))
    return catalog(manifest, place(config, "cache_dir"))


def _ours(config: Mapping[str, Any]) -> list[Path]:
    """Folders that this workflow writes to, whose pictures are not the user's."""
    return [RESULTS, place(config, "cache_dir")]
