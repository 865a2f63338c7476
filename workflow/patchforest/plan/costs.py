"""The threads, memory, time and disk that jobs need, from the size of their input.

Memory follows the arrays that a stage holds. Rates were measured as docs/performance.md says, and
are given wide margins, since a cluster's processors and disks may be several times slower.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from math import ceil
from typing import Any

from patchforest.config import vector_size

MAX_THREADS = 16
_BASE_MB = 600  # the interpreter, numba and its compiler
_DECODE_MB = 400  # for each thread: a 100-megapixel picture that is not a JPEG
_IMAGES_PER_THREAD = 200  # below this, side-by-side jobs use the cores better than threads do
_MARGIN = 5
# CPU seconds for each megabyte of descriptors that a stage reads.
_SECONDS_PER_MB = {"describe": 0.05, "readout": 0.01, "evaluate": 0.005, "baseline": 0.2}
_SINGLE = {"download", "weights", "survey", "split", "soft_labels", "model", "heatmaps", "publish"}
_PAGES = {"report", "paper", "sweep"}


@dataclass(frozen=True)
class Size:
    images: int = 0
    classes: int = 0
    settings: Mapping[str, Any] | None = None


def descriptor_bytes(settings: Mapping[str, Any], width: int, height: int) -> int:
    """The store's size for one image of that working size."""
    if settings["descriptor"] == "dinov2":
        return 384 * (settings["max_edge"] // 14) ** 2
    scales = zip(settings["bin_sizes"], settings["steps"], strict=True)
    patches = sum(
        (max(width - 1 - 3 * size, 0) // step + 1) * (max(height - 1 - 3 * size, 0) // step + 1)
        for size, step in scales
    )
    return (128 + 8 * settings["colour"]) * patches


def scratch_bytes(settings: Mapping[str, Any], n_images: int) -> int:
    """What the read-out writes to disk while it runs."""
    spills = settings["readout"] and n_images > settings["block_size"]
    return 2 * vector_size(settings) * n_images * spills


def cost(stage: str, size: Size) -> tuple[int, int, int]:
    """Threads, megabytes and minutes."""
    n, settings = size.images, size.settings
    threads = min(ceil(n / _IMAGES_PER_THREAD), MAX_THREADS)
    if stage in ("describe", "forest"):
        threads = min(n, MAX_THREADS)
    if stage in _SINGLE | _PAGES or (stage == "plsa" and settings and settings["readout"]):
        threads = 1
    megabytes, seconds = _BASE_MB + 0.004 * n + _DECODE_MB * (stage in _PAGES), 60.0
    if settings:
        edge = settings["max_edge"]
        image_mb = descriptor_bytes(settings, edge, edge) / 1e6
        network = stage == "describe" and settings["descriptor"] == "dinov2"
        megabytes += 1500 * network + 20 * threads * image_mb + _held_mb(stage, size, settings)
        megabytes += _DECODE_MB * min(threads, 4) * (stage == "describe")
        seconds += n * image_mb * _SECONDS_PER_MB.get(stage, 0.002) + 0.3 * n * network
    return max(threads, 1), ceil(megabytes), ceil(_MARGIN * seconds / 60)


def _held_mb(stage: str, size: Size, settings: Mapping[str, Any]) -> float:
    n, classes, vector = size.images, size.classes, vector_size(settings)
    patches = max(settings["n_patches"], n)
    sample = 6 * patches * (384 if settings["descriptor"] == "dinov2" else 136)
    soft_labels = 16 * patches * (classes + 16)
    counts = 20 * n * settings["n_trees"] * settings["n_leaves"]
    block = min(n, settings["block_size"])
    held = {
        "sample": sample,
        "forest": sample + soft_labels,
        "encode": sample + counts,
        "readout": sample
        + 5 * vector * (block + 20 * classes)
        + 12 * block * (n + 8 * block)
        + 4200 * vector * (n > block),
        "plsa": counts + soft_labels,
        "soft_labels": counts + 2 * soft_labels,
        "baseline": sample + 5 * vector * (n + 3000) + 32 * n * n,
    }
    return held.get(stage, 12 * vector * classes + soft_labels) / 1e6
