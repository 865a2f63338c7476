"""One run at a time in a working directory, and no lock to clear after a kill."""

import fcntl
import os
import socket
from pathlib import Path

from patchforest.errors import InputError

_LOCK = Path(".snakemake/patchforest.lock")


def take_lock() -> None:
    """Lock until this process ends. Clear Snakemake's own lock if a dead run left it.

    The kernel frees an `flock` when its holder dies, but a cluster's file system may not share it
    between hosts. So it proves only that no run is alive on this host.
    """
    _LOCK.parent.mkdir(exist_ok=True)
    descriptor = os.open(_LOCK, os.O_RDWR | os.O_CREAT, 0o666)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise InputError(
            f"Another run is at work in {Path.cwd()}. Wait for it, or use another directory."
        ) from None
    except OSError:  # this file system has no flock, and Snakemake's lock stands alone
        return
    last, here = os.read(descriptor, 256).decode(), socket.gethostname()
    snakemakes = list(Path(".snakemake/locks").glob("*.lock"))
    if snakemakes and last != here:
        return
    os.pwrite(descriptor, here.encode(), 0)
    os.ftruncate(descriptor, len(here.encode()))
    for lock in snakemakes:
        lock.unlink(missing_ok=True)
