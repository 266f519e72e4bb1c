"""Lets a worker of the farm call a function in this process.

A TPU belongs to one process, JAX takes most of a GPU's memory, and a model's closures seldom travel. So the farm
decides what is run and judges the answers, while the runs themselves happen here.
"""

import contextlib
import threading
import traceback
from collections.abc import Callable, Iterator, Mapping
from multiprocessing.connection import Client, Listener
from typing import Any

from ..adapter.memory import Array

# It is given a candidate and a set of inputs by their numbers, and returns times in milliseconds and the outputs.
Runner = Callable[[int, int], tuple[list[float], Mapping[str, Array]]]


def _serve(listener: Listener, runner: Runner) -> None:
    while True:
        # A worker may die at any moment, and its successor then connects.
        with listener.accept() as connection, contextlib.suppress(EOFError, ConnectionError):
            if (request := connection.recv()) is None:
                return
            try:
                reply: Any = runner(*request)
            except Exception as error:
                reply = "".join(traceback.format_exception_only(error))
            connection.send(reply)


@contextlib.contextmanager
def relayed(runner: Runner) -> Iterator[Callable[..., Any]]:
    """Yields the function for `tune_function`. Its socket is in a folder that only this user can enter."""
    with Listener(family="AF_UNIX") as listener:
        address = listener.address

        # As an inner function it travels by value, so that the worker need not import JAX.
        def call(candidate: int, inputs: int, **outputs: Any) -> dict[str, Any]:
            with Client(address) as connection:
                connection.send((candidate, inputs))
                reply = connection.recv()
            if isinstance(reply, str):
                raise RuntimeError(reply)
            times_ms, results = reply
            for name, result in results.items():
                outputs[name][...] = result
            return {"time_ms": times_ms}

        server = threading.Thread(target=_serve, args=(listener, runner), daemon=True)
        server.start()
        try:
            yield call
        finally:
            with Client(address) as connection:
                connection.send(None)
            server.join()
