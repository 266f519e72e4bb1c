"""One timed call of a function."""

import contextlib
import ctypes
import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from time import perf_counter  # It is bound before the function's module is loaded, which may patch `time`.
from typing import Any

import numpy as np

from .memory import Array, elements_of
from .variations import chance

GLIMPSED_ELEMENTS = 128


class LateWrite(Exception):
    """An output changed after the call had returned."""


@dataclass(frozen=True)
class Call:
    time_ms: float
    returned: dict[str, Any]  # its metrics, and perhaps its own time
    arrays: dict[str, Array]
    outputs: dict[str, Array]  # their elements when it returned

    @property
    def times_itself(self) -> bool:
        return "time_ms" in self.returned


def named_by(function: Callable[..., Any], values: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the values that it takes as keywords."""
    wanted = inspect.signature(function).parameters
    takes_all = any(each.kind is each.VAR_KEYWORD for each in wanted.values())
    return {name: value for name, value in values.items() if takes_all or name in wanted}


def _scattered_indices(array: Array) -> tuple[Array, ...]:
    indices = [0, array.size - 1, *chance.choices(range(array.size), k=GLIMPSED_ELEMENTS)]
    return np.unravel_index(indices, array.shape)


class Caller:
    """Times calls so that work which is left to a CUDA stream is inside the time, and work which is left to a
    thread or a child spoils the result."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._clock = perf_counter
        self._synchronize: Callable[[], int] | None = None

    def _await_gpu(self) -> None:
        """Waits for all streams of the current context. That does nothing until the function has made one."""
        if self._synchronize is not None:
            self._synchronize()

    def _look_for_cuda(self) -> None:
        """Finds the driver if PyTorch, CuPy or another library has loaded it, and never loads it."""
        if self._synchronize is None:
            with contextlib.suppress(OSError):
                self._synchronize = ctypes.CDLL("libcuda.so.1", os.RTLD_NOLOAD).cuCtxSynchronize

    def call(self, values: Mapping[str, Any], arrays: dict[str, Array], outputs: Sequence[str]) -> Call:
        """Raises LateWrite, or whatever the function raises."""
        named = named_by(self._function, {**values, **arrays})
        watched = {name: _scattered_indices(arrays[name]) for name in outputs if arrays[name].size}
        self._look_for_cuda()
        self._await_gpu()

        clock = self._clock
        start = clock()
        returned = self._function(**named)
        self._await_gpu()
        seconds = clock() - start

        # A thread could finish its work while a large output is copied, but not before a few elements are read.
        glimpses = {name: arrays[name][indices] for name, indices in watched.items()}
        copies = {name: arrays[name].copy() for name in outputs}
        for name, glimpse in glimpses.items():
            if glimpse.tobytes() != copies[name][watched[name]].tobytes():
                raise LateWrite(f"'{name}' was still being written after the function had returned")
        metrics = dict(returned) if isinstance(returned, Mapping) else {}
        return Call(1000 * seconds, metrics, arrays, {name: elements_of(copy) for name, copy in copies.items()})
