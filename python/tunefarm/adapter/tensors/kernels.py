"""Compiling one configuration of a Triton kernel."""

import contextlib
import copy
import fcntl
import hashlib
import os
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import triton
from triton.runtime.cache import get_cache_manager

from .descriptions import Launch
from .protocol import Reply, VariantFault, text_of

COMPILE_TIME_FILE = "tunefarm_compile_ms"  # lies beside the program in Triton's cache


def keywords_for(launch: Launch, arguments: Mapping[str, Any]) -> dict[str, Any]:
    if launch.error:
        raise VariantFault("launch_error", launch.error)
    keywords = {**arguments, **launch.keywords}
    for name, fields in launch.descriptors.items():
        keywords[name] = copy.copy(keywords[name])
        vars(keywords[name]).update(fields)
    return keywords


@contextlib.contextmanager
def _sole_compiler_of(program: str) -> Iterator[None]:
    """Waits for any other process that compiles this program. Each program locks one byte of an empty file."""
    folder = Path(triton.knobs.cache.dir)
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "tunefarm.lock", "a") as file:
        fcntl.lockf(file, fcntl.LOCK_EX, 1, int(hashlib.sha256(program.encode()).hexdigest()[:15], 16), os.SEEK_SET)
        yield


def _first_compile_ms(compiled: Any, elapsed_ms: float) -> float:
    """The search weighs what a compile costs, and must learn the same from a program that was in the cache."""
    cache = get_cache_manager(compiled.hash)
    if path := cache.get_file(COMPILE_TIME_FILE):
        return float(Path(path).read_text())
    cache.put(str(elapsed_ms), COMPILE_TIME_FILE, binary=False)
    return elapsed_ms


def compile_kernel(kernel: Any, keywords: Mapping[str, Any], program: str) -> tuple[Any, Reply]:
    """Returns the program and its facts. `program` is a text that is equal wherever the result is."""
    with _sole_compiler_of(program):
        began = time.perf_counter()
        try:
            compiled = kernel.run(grid=None, warmup=True, **keywords)
        except Exception as error:
            is_too_large = isinstance(error, triton.OutOfResources)
            raise VariantFault(
                "over_limits" if is_too_large else "compile_error",
                text_of(error),
                compile_ms=1000 * (time.perf_counter() - began),
                is_machine_bound=isinstance(error, OSError | MemoryError),
            ) from error
        compile_ms = _first_compile_ms(compiled, 1000 * (time.perf_counter() - began))
    return compiled, {"compile_ms": compile_ms, "shared_bytes": compiled.metadata.shared}
