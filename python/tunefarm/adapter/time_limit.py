"""Interrupting a call that takes too long."""

import contextlib
import signal
import threading
from collections.abc import Iterator


class Overdue(BaseException):
    """It is no `Exception`, so that the interrupted function does not catch it by accident."""


def _interrupt(*_: object) -> None:
    raise Overdue


@contextlib.contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Raises Overdue in Python code that runs past the limit. Only the main thread can be interrupted."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    earlier_handler = signal.signal(signal.SIGALRM, _interrupt)
    try:
        signal.setitimer(signal.ITIMER_REAL, seconds)
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, earlier_handler or signal.SIG_DFL)
