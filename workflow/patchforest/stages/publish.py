"""Copy a report's files from the cache to its results folder."""

import json
import shutil
from pathlib import Path

from patchforest.files import PARTIAL, atomic, remove
from patchforest.report.stamp import DIGESTS, SUMMARY, Stamp, read_stamp, write_stamp
from patchforest.typed.edits import TABLES, replace_tables


def run(out: Path, report: Path, folder: str, origin: str, home: str = "", root: str = "") -> None:
    """Labels that were typed into the folder's tables go `home`, with paths from `root`."""
    target = Path(folder)
    names = sorted(
        str(path.relative_to(report))
        for path in report.rglob("[!.]*")
        if path.is_file() and path.name != SUMMARY
    )
    before = read_stamp(target)
    ours = {*names, *(before.files if before else ())}
    write_stamp(target, Stamp(origin, "", dict.fromkeys(ours, 0)))
    if home:
        digests = json.loads((report / DIGESTS).read_bytes())
        replace_tables(report, target, Path(home), root, digests)
    outdated = (target / name for name in ours - {*names, "model.h5"})
    for path in [*outdated, *target.rglob(f".*{PARTIAL}")]:
        remove(path)
    for name in set(names).difference(TABLES):
        with atomic(target / name) as temporary:
            shutil.copyfile(report / name, temporary)
    sizes = {name: (report / name).stat().st_size for name in names}
    write_stamp(target, Stamp(origin, report.name, sizes))
    out.touch()
