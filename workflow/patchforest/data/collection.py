"""The pictures that a config names, with all their labels."""

from dataclasses import dataclass, replace
from pathlib import Path

from patchforest.core.errors import InputError
from patchforest.data.builtin.datasets import DATASETS, Dataset, dataset_folder, dataset_manifest
from patchforest.data.digests import Digests
from patchforest.data.groups import with_groups
from patchforest.data.labels.keeping import Keeping, TypedLabels
from patchforest.data.labels.names import Place
from patchforest.data.manifest import Catalog, Manifest
from patchforest.data.masks import with_masks
from patchforest.data.scan import scan_images, scan_unlabeled
from patchforest.data.sides import settle, side_with_labels
from patchforest.data.split import require_classes
from patchforest.data.walk import absolute
from patchforest.settings.config import Config


@dataclass(frozen=True, eq=False)
class Collection:
    title: str  # the built-in dataset's name, or that of the user's folder or table
    dataset: Dataset | None
    pictures: Catalog
    new: Catalog  # pictures that are only to be classified
    masks: list[str]  # their digests
    notes: list[str]  # how the input was read
    keeping: Keeping | None = None
    news: tuple[str, ...] = ()  # since the last run of this name


def read_collection(config: Config, top: Place | None) -> Collection:
    """Typed labels are looked for under `top`, if it is given."""
    cache, dataset = Path(config.cache_dir).expanduser(), None
    ours = [cache, *([Path(top.results)] if top else [])]  # their pictures are not the user's
    if config.masks and not config.images:
        raise InputError("'masks' goes with 'images'. A built-in dataset brings its own.")
    if config.images:
        path = Path(absolute(config.images))
        ours += [Path(config.masks)] if config.masks else []
        manifest, origin = scan_images(path, ours, config.group), str(path)
        title, root = (path.name, str(path)) if path.is_dir() else (path.stem, str(path.parent))
        manifest = with_masks(manifest, root, config.masks) if config.masks else manifest
    else:
        title = origin = config.dataset
        dataset, data_dir = DATASETS[title], Path(config.data_dir)
        manifest, root = dataset_manifest(title, data_dir), str(dataset_folder(title, data_dir))
    new = scan_unlabeled(Path(config.predict), ours) if config.predict else Manifest([])
    digests, tested = Digests(cache), side_with_labels(manifest)
    if top:
        known = (digests.catalog(listed).by_picture for listed in (manifest, new))
        typed = TypedLabels(top.named(config.name or ""), title, origin, root, *known)
        for table in config.labels:
            manifest = typed.with_table(manifest, Path(absolute(table)))
        manifest, tested = typed.laid_over(manifest), side_with_labels(manifest)
    manifest, untested = settle(with_groups(manifest, config.group, root), tested)
    labels = {picture.known_label for picture in manifest.pictures if picture.split != "test"}
    try:
        if None not in labels:  # else the run says which to label
            require_classes(labels)
    except InputError as error:
        raise InputError(" ".join([str(error), *manifest.notes])) from None
    new = replace(new, pictures=list(dict.fromkeys([*untested, *new.pictures])))
    masks = [picture.mask for picture in manifest.pictures if picture.mask]
    found = digests.of(masks)
    listed = digests.catalog(manifest), digests.catalog(new), [str(found[mask]) for mask in masks]
    keeping, news = typed.keeping(manifest) if top else (None, [])
    return Collection(title, dataset, *listed, manifest.notes, keeping, tuple(news))
