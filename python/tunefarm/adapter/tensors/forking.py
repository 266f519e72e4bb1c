"""A fork server, which imports PyTorch once, and the client that stands in for each of its children."""

import contextlib
import gc
import importlib
import json
import os
import select
import signal
import socket
import sys
import threading
import traceback
from typing import NoReturn

STREAMS = [0, 1, 2]
CHANNEL = 3  # Without a socket's path, clients pass their connections to the server over this descriptor.


def _short_path(path: str) -> str:
    """A socket's address holds only 108 bytes, so its folder is named by a descriptor."""
    folder, name = os.path.split(os.path.abspath(path))
    return f"/proc/self/fd/{os.open(folder, os.O_PATH)}/{name}"


def _connect(path: str | None) -> socket.socket:
    if path is not None:
        connection = socket.socket(socket.AF_UNIX)
        connection.connect(_short_path(path))
        return connection
    connection, servers_end = socket.socketpair()
    with socket.socket(fileno=CHANNEL) as channel, servers_end:
        socket.send_fds(channel, [b"\n"], [servers_end.fileno()])
    return connection


def _listen(path: str | None) -> socket.socket:
    if path is None:
        return socket.socket(fileno=CHANNEL)
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(_short_path(path))
    listener.listen()
    return listener


def _accept(listener: socket.socket) -> socket.socket:
    if listener.type == socket.SOCK_SEQPACKET:
        return socket.socket(fileno=socket.recv_fds(listener, 1, 1)[1][0])
    return listener.accept()[0]


def attach(path: str | None = None) -> NoReturn:
    """Has the server fork a session onto this process's streams, and ends as that does."""
    connection = _connect(path)
    socket.send_fds(connection, [b"\n"], STREAMS)
    connection.sendall(json.dumps([os.getcwd(), dict(os.environ)]).encode() + b"\n")
    try:
        code = int(connection.recv(16))
    except (ConnectionError, ValueError):
        sys.exit("the process that imports PyTorch has ended")
    if code < 0:
        with contextlib.suppress(OSError):  # SIGKILL has no handler to reset.
            signal.signal(-code, signal.SIG_DFL)
        os.kill(os.getpid(), -code)
    os._exit(code)


def _run_session(streams: list[int], folder: str, environment: dict[str, str]) -> NoReturn:
    try:
        for target, stream in zip(STREAMS, streams):
            os.dup2(stream, target)
        os.chdir(folder)
        interprets = os.environ["TRITON_INTERPRET"]
        os.environ.clear()
        os.environ.update(environment, TRITON_INTERPRET=interprets)

        from .protocol import answer_requests
        from .session import Session

        answer_requests(Session())
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def _monitor_session(connection: socket.socket) -> None:
    """Starts a session, and reports how it ends. Its whole process group dies with it, or with the client."""
    os.setsid()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    _, streams, _, _ = socket.recv_fds(connection, 1, len(STREAMS))
    folder, environment = json.loads(connection.makefile().readline())
    session = os.fork()
    if session == 0:
        connection.close()
        _run_session(streams, folder, environment)

    def die_with_client() -> None:
        with contextlib.suppress(OSError):
            connection.recv(1)
        os.killpg(0, signal.SIGKILL)

    threading.Thread(target=die_with_client).start()
    _, status = os.waitpid(session, 0)
    connection.sendall(str(os.waitstatus_to_exitcode(status)).encode())


def _import_ahead() -> None:
    """A session reports a module that is missing, if its problem needs it."""
    for module in ("torch", f"{__package__}.session", "triton.compiler", f"{__package__}.kernels"):
        with contextlib.suppress(Exception):
            importlib.import_module(module)
    if "triton" in sys.modules and os.environ["TRITON_INTERPRET"] == "0":
        from triton.runtime.cache import triton_key

        triton_key()  # It hashes all of Triton, and keeps the result.


def serve_forks(path: str | None = None) -> None:
    """Serves until standard input ends. Clients may connect during the imports."""
    listener = _listen(path)
    print("listening", flush=True)
    _import_ahead()
    gc.freeze()  # A session's collector would otherwise copy all of these pages, in the middle of a timing.
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while sys.stdin not in select.select([sys.stdin, listener], [], [])[0]:
        connection = _accept(listener)
        if os.fork() == 0:
            try:
                listener.close()
                _monitor_session(connection)
            finally:
                os.killpg(os.getpid(), signal.SIGKILL)
        connection.close()
    os._exit(0)  # PyTorch takes long to unload.
