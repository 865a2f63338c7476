"""Freeing what no current result needs."""

import re
from pathlib import Path

from patchforest.files import PARTIAL, remove
from patchforest.plan.jobs import KEY_LENGTH
from patchforest.plan.naming import RESULTS
from patchforest.plan.spec import read_spec, spec_path
from patchforest.report.stamp import read_stamp

# Only what is named by a key is ours to delete, wherever `cache_dir` points.
_KEYED = re.compile(rf"\.?([0-9a-f]{{{KEY_LENGTH},}})(\.(h5|done|json|log))?(\.\w+{PARTIAL})?")
_FOLDERS = re.compile(
    r"jobs|logs|download|weights|sift|dinov2|survey|split|sample|model|judge|predict|heatmaps|baseline"
    r"|report|paper|sweep|publish|(forest|encode|readout|plsa|soft_labels|evaluate)_\d+"
)


def clean(cache: Path) -> int:
    """Delete the intermediates that no folder under `results/` came from. Gives the bytes freed."""
    needed = _needed(cache)
    freed = 0
    for folder in (f for f in cache.glob("*") if _FOLDERS.fullmatch(f.name)):
        for path in list(folder.glob("*")):
            keyed = _KEYED.fullmatch(path.name)
            if path.name.endswith(PARTIAL) or (keyed and keyed[1] not in needed):
                freed += sum(f.stat().st_size for f in (path, *path.rglob("*")) if f.is_file())
                remove(path)
    return freed


def _needed(cache: Path) -> set[str]:
    reports = {stamp.report for stamp in map(read_stamp, RESULTS.glob("*")) if stamp}
    waiting = [
        marker.stem
        for marker in cache.glob("publish/*.done")
        if spec_path(cache, marker.stem).exists()
        and Path(read_spec(cache, marker.stem).inputs[0]).name in reports
    ]
    waiting += reports
    needed = set()
    while waiting:
        key = waiting.pop()
        if key not in needed and spec_path(cache, key).exists():
            needed.add(key)
            waiting += [Path(name).stem for name in read_spec(cache, key).inputs]
    return needed
