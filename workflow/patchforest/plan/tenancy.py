"""Sharing a working directory and a cache with others, and deleting only what is ours."""

import fcntl
import os
import re
import socket
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from patchforest.core.files import atomic, remove
from patchforest.data.stamp import read_stamp
from patchforest.plan.jobs import KEY_LENGTH, digest_of

_KEYED = re.compile(rf"\.?([0-9a-f]{{{KEY_LENGTH},}})(\.(h5|done|json|log|tsv))?(\.\w+\.partial)?")


@cache
def enter(cache_dir: Path) -> bool:
    """Clear the locks that a killed run of ours left. Says whether no other run is alive here.

    The kernel frees an `flock` when its holder dies, but a cluster's file system may not share it
    between hosts. So it proves only that no run is alive on this host.
    """
    Path(".snakemake").mkdir(exist_ok=True)
    held, host = (
        os.open(".snakemake/patchforest.lock", os.O_RDWR | os.O_CREAT, 0o666),
        socket.gethostname(),
    )
    mark = os.fsencode(cache_dir / "jobs")  # only a run that publishes our results reads from there
    ours = [
        lock for lock in Path(".snakemake/locks").glob("*.input.lock") if mark in lock.read_bytes()
    ]
    alone = True
    try:
        fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if not ours or os.read(held, 256).decode() == host:
            os.ftruncate(held, os.pwrite(held, host.encode(), 0))
            for lock in (*ours, *(p.with_name(p.name.replace("input", "output")) for p in ours)):
                lock.unlink(missing_ok=True)
    except BlockingIOError:
        alone = False
        print(f"Another run is at work in {Path.cwd()}.", file=sys.stderr)
    except OSError:  # this file system has no flock, and Snakemake's lock stands alone
        return True
    with suppress(OSError):
        fcntl.flock(held, fcntl.LOCK_SH)
    return alone


def claim(cache_dir: Path, keys: Iterable[str], only: bool = False) -> None:
    """Note that this working directory uses these jobs."""
    ledger = _ledger(cache_dir)
    kept = ledger.read_text().split() if ledger.exists() and not only else []
    with atomic(ledger) as temporary:
        temporary.write_text("\n".join(sorted({*kept, *keys})))


def clean(cache_dir: Path, results: Path) -> int:
    """Delete what we made and no result or other directory needs. Gives the bytes freed."""
    ledgers = {path: set(path.read_text().split()) for path in cache_dir.glob("users/[!.]*")}
    ours = ledgers.pop(_ledger(cache_dir), set())
    needed = {key for stamp in map(read_stamp, results.glob("*")) if stamp for key in stamp.keys}
    is_inside = cache_dir.resolve().is_relative_to(
        results.resolve()
    )  # then what is unclaimed is ours
    spared, freed = needed.union(*ledgers.values()), 0
    for path in list(cache_dir.glob("*/*")):
        keyed = path.parent.name != "users" and _KEYED.fullmatch(path.name)
        if keyed and keyed[1] not in spared and (is_inside or keyed[1] in ours):
            freed += sum(f.stat().st_size for f in (path, *path.rglob("*")) if f.is_file())
            remove(path)
    claim(cache_dir, needed, only=True)
    return freed


def _ledger(cache_dir: Path) -> Path:
    return cache_dir / "users" / digest_of(os.path.relpath(Path.cwd(), cache_dir.resolve()))
