"""Answers the runners that call back, in a thread of the script's own process."""

import json
import socket
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from .._errors import BadInput, TunefarmError

Question = Mapping[str, Any]
Responder = Callable[[Question, Mapping[str, bytes]], Mapping[str, Any]]

LONGEST_FOLDER = 60  # A socket's whole path may have only 107 bytes.


class Server(threading.Thread):
    """Takes one question at a time, so that the script's functions need not be thread-safe."""

    def __init__(self, listener: socket.socket, respond: Responder) -> None:
        super().__init__(daemon=True)
        self._listener = listener
        self._respond = respond
        self.error: BaseException | None = None

    def run(self) -> None:
        while True:
            try:
                connection, _ = self._listener.accept()
            except OSError:
                return  # The listener was shut down.
            # A runner may die at any moment, which costs only its own question.
            with connection, suppress(OSError):
                self._serve(connection)

    def _serve(self, connection: socket.socket) -> None:
        with connection.makefile("rb") as stream:
            if not (line := stream.readline()).endswith(b"\n"):
                return
            question = json.loads(line)
            lengths = question.get("buffers", {})
            buffers = {name: stream.read(length) for name, length in lengths.items()}
        if all(len(buffers[name]) == length for name, length in lengths.items()):
            connection.sendall(json.dumps(self._reply(question, buffers)).encode() + b"\n")

    def _reply(self, question: Question, buffers: Mapping[str, bytes]) -> Mapping[str, Any]:
        if self.error is None:
            try:
                return self._respond(question, buffers)
            except BaseException as error:
                self.error = error
        return {"error": f"a function of the script raised {self.error!r}"}


@contextmanager
def answering(respond: Responder) -> Iterator[dict[str, str]]:
    """Gives the environment that leads a command's runners here. What `respond` raises is raised at the end."""
    if isinstance(threading.current_thread(), Server):
        raise BadInput("the device waits while `verify` or a metric runs, so run other kernels before `tune_kernel`")
    parent = None if len(tempfile.gettempdir().encode()) <= LONGEST_FOLDER else "/tmp"
    with (
        tempfile.TemporaryDirectory(prefix="tunefarm-", dir=parent) as folder,
        socket.socket(socket.AF_UNIX) as listener,
    ):
        path = str(Path(folder) / "callbacks")
        listener.bind(path)
        listener.listen(socket.SOMAXCONN)
        server = Server(listener, respond)
        server.start()
        try:
            yield {"TUNEFARM_CALLBACKS": path}
        except TunefarmError:
            if server.error is None:
                raise
        finally:
            listener.shutdown(socket.SHUT_RDWR)
        server.join()
        if server.error is not None:
            raise server.error
