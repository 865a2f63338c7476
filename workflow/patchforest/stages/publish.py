"""Copy a report's files from the cache to its results folder."""

import shutil
from pathlib import Path

from patchforest.data.tables import read_labels, write_csv
from patchforest.errors import InputError
from patchforest.files import PARTIAL, atomic, file_digest, remove
from patchforest.report.stamp import SUMMARY, Stamp, read_stamp, write_stamp

LABEL_NEXT = "label_next.csv"


def run(out: Path, report: Path, folder: str, origin: str) -> None:
    target = Path(folder)
    names = sorted(
        str(path.relative_to(report))
        for path in report.rglob("[!.]*")
        if path.is_file() and path.name not in (SUMMARY, LABEL_NEXT)
    )
    before = read_stamp(target)
    ours = {*names, *(before.files if before else ())}
    write_stamp(target, Stamp(origin, "", dict.fromkeys(ours, 0)))
    for path in [*(target / name for name in ours - set(names)), *target.rglob(f".*{PARTIAL}")]:
        remove(path)
    for name in names:
        with atomic(target / name) as temporary:
            shutil.copyfile(report / name, temporary)
    if (report / LABEL_NEXT).exists():
        _renew_suggestions(report / LABEL_NEXT, target / LABEL_NEXT)
    sizes = {name: (target / name).stat().st_size for name in names}
    write_stamp(target, Stamp(origin, report.name, sizes))
    out.touch()


def _renew_suggestions(fresh: Path, users: Path) -> None:
    """Rows that the user has filled in stay in the file, below the new suggestions.

    A file that has been edited in any way is also kept as it is, under `edited/`.
    """
    written = users.with_name(f".{LABEL_NEXT}.digest")
    typed = []
    if users.exists():
        digest = file_digest(users)
        if not written.exists() or written.read_text() != digest:
            with atomic(users.parent / "edited" / f"label_next-{digest[:8]}.csv") as copy:
                shutil.copyfile(users, copy)
        try:
            typed = [(row.path, row.label) for row in read_labels(users) if row.label]
        except InputError as error:
            print(f"{error}\nIt is left as it is, without new suggestions.", flush=True)
            return
    done = {path for path, _ in typed}
    suggested = [(row.path, None) for row in read_labels(fresh) if row.path not in done]
    write_csv(users, ["path", "label"], [*suggested, *typed])
    written.write_text(file_digest(users))
