"""Timing launches, on a GPU by its events and on a processor by the wall clock."""

from collections.abc import Callable
from time import perf_counter
from typing import Any

import torch

from .workload import Launcher

FLUSHED_BYTES = 256 << 20  # as in Triton's own benchmark
SPIN_CYCLES = 400_000  # outlasts the host's part of a launch


class Timer:
    """The processor's. Each method returns milliseconds, and what the last launch returned."""

    def __init__(self, has_cold_cache: bool) -> None:
        self._has_cold_cache = has_cold_cache

    def wait(self) -> None:
        """Returns once all streams are idle. Raises if the device has faulted."""

    def time_kernel(self, prepare: Callable[[], None], launch: Launcher, count: int) -> tuple[list[float], Any]:
        return self.time_callable(prepare, launch, count)

    def time_callable(self, prepare: Callable[[], None], launch: Launcher, count: int) -> tuple[list[float], Any]:
        times, returned = [], None
        for _ in range(count):
            prepare()
            began = perf_counter()
            returned = launch()
            times.append(1000 * (perf_counter() - began))
        return times, returned

    def captured(self, launch: Launcher) -> Launcher:
        """Returns what replays a launch as a graph, and gives the same tensors each time."""
        raise NotImplementedError("a graph needs a GPU")


def _event() -> Any:
    return torch.cuda.Event(enable_timing=True)


class GpuTimer(Timer):
    def __init__(self, has_cold_cache: bool) -> None:
        super().__init__(has_cold_cache)
        self._flushed = torch.empty(FLUSHED_BYTES * has_cold_cache // 4, dtype=torch.int32, device="cuda")

    def wait(self) -> None:
        torch.cuda.synchronize()

    def time_kernel(self, prepare: Callable[[], None], launch: Launcher, count: int) -> tuple[list[float], Any]:
        """The device is kept busy while the host queues the events and the launch, so they time the kernel alone."""
        spans, returned = [(_event(), _event()) for _ in range(count)], None
        for start, end in spans:
            prepare()
            torch.cuda._sleep(SPIN_CYCLES)
            self._flushed.zero_()
            start.record()
            returned = launch()
            end.record()
        self.wait()
        return [start.elapsed_time(end) for start, end in spans], returned

    def time_callable(self, prepare: Callable[[], None], launch: Launcher, count: int) -> tuple[list[float], Any]:
        """The device is idle before and after, so that work on every stream lies between the events."""
        spans, returned = [(_event(), _event()) for _ in range(count)], None
        for start, end in spans:
            prepare()
            self._flushed.zero_()
            self.wait()
            start.record()
            returned = launch()
            self.wait()
            end.record()
        self.wait()
        return [start.elapsed_time(end) for start, end in spans], returned

    def captured(self, launch: Launcher) -> Launcher:
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            returned = launch()

        def replay() -> Any:
            graph.replay()
            return returned

        return replay
