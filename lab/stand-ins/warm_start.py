"""Runs a module in a fork of a process that has already imported the engine, which is most of a start.

    python -m warm_start SECONDS IMPORT,IMPORT MODULE ARGUMENT...

The first call leaves that process behind. It ends once nothing has been started for SECONDS.
"""

import contextlib
import fcntl
import gc
import importlib
import json
import os
import runpy
import select
import signal
import socket
import sys
import tempfile
import traceback
from collections.abc import Callable
from functools import partial

# In the engine's own folder. It is relative, since a socket's path must be short.
SOCKET = "warm.sock"


def fork(work: Callable[[], object]) -> int:
    if pid := os.fork():
        return pid
    try:
        work()
        os._exit(0)
    except SystemExit as stop:
        if isinstance(stop.code, str):
            print(stop.code, file=sys.stderr)
        os._exit(1 if stop.code else 0)
    except BaseException:  # noqa: BLE001 - A fork must never return into its parent's code.
        traceback.print_exc()
        os._exit(1)


def run_module(request: bytes) -> None:
    folder, sys.path[:], env, sys.argv[:] = json.loads(request)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env)
    tempfile.tempdir = None
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)


def supervise(listener: socket.socket, caller: socket.socket) -> None:
    """Runs the caller's module with the caller's output, and ends all that it started when either of them ends."""
    listener.close()
    os.setsid()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    try:
        _, (stdout, stderr), _, _ = socket.recv_fds(caller, 1, 2)
        os.dup2(stdout, 1)
        os.dup2(stderr, 2)
        pid = fork(partial(run_module, caller.makefile("rb").readline()))
        while not select.select([caller], [], [], 0.1)[0]:
            ended, status = os.waitpid(pid, os.WNOHANG)
            if ended:
                caller.send(bytes([status != 0]))
                break
    finally:
        os.killpg(0, signal.SIGKILL)


def serve(listener: socket.socket, seconds: float, imports: list[str]) -> None:
    os.setsid()
    null = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):
        os.dup2(null, stream)
    gc.disable()
    for module in imports:
        # The fork imports it again, and shows the error to its caller.
        with contextlib.suppress(Exception):
            importlib.import_module(module)
    # A collection in a fork would copy every page that holds an object.
    gc.freeze()
    gc.enable()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while select.select([listener], [], [], seconds)[0]:
        with listener.accept()[0] as caller:
            fork(partial(supervise, listener, caller))


def connect(seconds: float, imports: list[str]) -> socket.socket:
    with open("warm.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with socket.socket(socket.AF_UNIX) as connection, contextlib.suppress(OSError):
            connection.connect(SOCKET)
            return connection.dup()
        with contextlib.suppress(FileNotFoundError):
            os.unlink(SOCKET)
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(SOCKET)
            os.chmod(SOCKET, 0o600)
            listener.listen()
            fcntl.flock(lock, fcntl.LOCK_UN)
            fork(partial(serve, listener, seconds, imports))
    return connect(seconds, imports)


def main() -> int:
    seconds, imports, *arguments = sys.argv[1:]
    request = json.dumps([os.getcwd(), sys.path, dict(os.environ), arguments])
    os.chdir(sys.prefix)
    connection = connect(float(seconds), imports.split(","))
    socket.send_fds(connection, [b"\0"], [1, 2])
    connection.sendall(f"{request}\n".encode())
    return 0 if connection.recv(1) == b"\0" else 1


if __name__ == "__main__":
    sys.exit(main())
