"""Sparing each local job half a second of imports, by forking it from a process that has them.

On small inputs, imports would take longer than the work. A job's own process only hands over its
arguments and output streams, and waits for the status. Cluster and conda jobs start afresh.
"""

import atexit
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NoReturn

_ADDRESS = "PATCHFOREST_WARM"  # in the environment: where jobs connect
_LISTENER = "PATCHFOREST_WARM_FD"


def start(command: Sequence[str]) -> None:
    """Start `command`, which calls `serve`, for as long as this process lives."""
    import subprocess
    import tempfile

    if sys.platform != "linux":  # elsewhere, system libraries do not survive a fork
        return
    folder = tempfile.TemporaryDirectory(prefix="patchforest-")  # only its owner can connect
    with socket.socket(socket.AF_UNIX) as listener:
        try:
            listener.bind(address := f"{folder.name}/jobs")
        except OSError:  # the path is too long for a socket
            return
        listener.listen(128)
        env = os.environ | {_LISTENER: str(listener.fileno())}
        server = subprocess.Popen(
            command, stdin=subprocess.PIPE, pass_fds=[listener.fileno()], env=env
        )
    os.environ[_ADDRESS] = address
    atexit.register(folder.cleanup)
    atexit.register(server.communicate)


def delegate(arguments: Sequence[str]) -> int | None:
    """Have the warm process run a job, and give its status; None if there is no such process."""
    with socket.socket(socket.AF_UNIX) as connection:
        if _ADDRESS not in os.environ or connection.connect_ex(os.environ[_ADDRESS]):
            return None
        socket.send_fds(connection, [b"\0".join(map(os.fsencode, arguments))], [1, 2])
        if not (status := connection.recv(1)):
            print("Error: the job was killed, perhaps for lack of memory.", file=sys.stderr)
        return status[0] if status else 1


def serve(run: Callable[..., int], warm_up: Callable[[], None]) -> NoReturn:
    """Fork for each job, until the process that started this one closes our standard input."""
    import select

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    listener = socket.socket(fileno=int(os.environ[_LISTENER]))
    warm_up()
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        with listener.accept()[0] as connection:
            if os.fork() == 0:
                listener.close()
                _work(connection, run)
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
    with suppress(ChildProcessError):
        while True:  # waiting also makes the jobs' processor time count as the workflow's
            os.wait()
    os._exit(0)


def _work(connection: socket.socket, run: Callable[..., int]) -> NoReturn:
    def end_with_the_job() -> None:  # Snakemake cancels a job by killing its own process
        connection.recv(1)
        os._exit(1)

    try:
        message, streams, *_ = socket.recv_fds(connection, 2**16, 2)
        for number, stream in enumerate(streams, 1):
            os.dup2(stream, number)
        threading.Thread(target=end_with_the_job, daemon=True).start()
        connection.send(bytes([run(*map(os.fsdecode, message.split(b"\0")))]))
    finally:
        os._exit(0)
