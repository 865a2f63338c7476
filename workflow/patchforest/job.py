"""Run one job of the workflow: `python -P job.py CACHE KEY THREADS LOG`.

This file is started by its path, and loads the package that it lies in. Jobs so run the very code
that their digests were taken of, also in a conda environment where the package is not installed.
"""

import errno
import importlib
import importlib.util
import os
import resource
import sys
import time
import traceback
from pathlib import Path
from typing import NoReturn

_FULL = errno.ENOSPC, errno.EDQUOT, errno.EFBIG  # HDF5 reports some of these only in words


def main(cache: str, *job: str) -> NoReturn:
    """Without a job, stay warm and serve the jobs of a local run."""
    # `parallel` brings the threads; each library below it gets one.
    for name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ[name] = "1"
    spec = importlib.util.spec_from_file_location(
        "patchforest", Path(__file__).with_name("__init__.py")
    )
    assert spec and spec.loader
    sys.modules["patchforest"] = package = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(package)

    from patchforest import warm

    if not job:
        warm.serve(run, _warm_up)
    status = warm.delegate([cache, *job])
    # Every file is closed by now, and unloading numba would take 0.1 s.
    os._exit(run(cache, *job) if status is None else status)


def _warm_up() -> None:
    for stage in ("describe", "evaluate", "forest", "report"):
        importlib.import_module(f"patchforest.stages.{stage}")
    importlib.import_module("cv2")
    importlib.import_module("numba.core.registry").cpu_target.target_context.refresh()


def run(cache: str, key: str, threads: str, log: str) -> int:
    started = time.perf_counter()
    from patchforest import parallel
    from patchforest.errors import InputError
    from patchforest.plan.spec import read_spec

    job = read_spec(Path(cache), key)
    message = ""
    with Path(log).open("w", encoding="utf-8", errors="backslashreplace") as notes:
        try:
            stage = importlib.import_module(f"patchforest.stages.{job.stage}")
            with parallel.threads(int(threads)):
                stage.run(Path(cache, job.output), **job.arguments(Path(cache)))
        except InputError as error:
            message = str(error)
        except Exception as error:
            traceback.print_exc(file=notes)
            message = _explain(error, cache) or traceback.format_exc()
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        print(message or "done", file=notes)
        print(f"seconds: {time.perf_counter() - started:.2f}", file=notes)
        print(f"cpu_seconds: {time.process_time():.2f}", file=notes)
        print(f"peak_mb: {peak >> (20 if sys.platform == 'darwin' else 10)}", file=notes)
    if message:
        print(f"\nError: {message}\n", file=sys.stderr, flush=True)
    return 1 if message else 0


def _explain(error: BaseException | None, cache: str) -> str | None:
    while error:  # closing a file on a full disk raises a second error, which hides the first
        if any(os.strerror(code) in str(error) for code in _FULL):
            return f"The disk is full. Free some space or move 'cache_dir' ({cache}), and rerun."
        if isinstance(error, MemoryError):
            return "Memory ran out. Use fewer cores, or lower 'block_size' or 'n_patches'."
        if isinstance(error, FileNotFoundError):
            return f"{error.filename or 'A file'} went missing during the run. Run again."
        error = error.__context__
    return None


if __name__ == "__main__":
    main(*sys.argv[1:])
