"""The runtime library's C interface, and its fall-back chain, which chooses from a bundle in this process."""

import contextlib
import ctypes
import functools
import json
import operator
import os
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ._errors import BadInput, NotInstalled, TuningFailed
from ._program import LIBRARY, find_library

BAD_BUNDLE, BAD_ARGUMENT, NO_VARIANT = 1, 2, 3

_Accepts = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_char_p, ctypes.c_void_p)


class Size(ctypes.Structure):
    _fields_ = [("name", ctypes.c_char_p), ("value", ctypes.c_int64)]


class ChoiceFields(ctypes.Structure):
    _fields_ = [
        *((name, ctypes.c_char_p) for name in ("config", "match", "stale", "explanation")),
        ("expected_loss", ctypes.c_double),
        *((name, ctypes.c_int) for name in ("size_was_tuned", "is_verified", "is_pinned")),
    ]


class _Question(ctypes.Structure):
    _fields_ = [
        ("source_hash", ctypes.c_char_p),
        ("model", ctypes.c_char_p),
        ("sizes", ctypes.POINTER(Size)),
        ("size_count", ctypes.c_size_t),
        ("accepts", _Accepts),
        ("context", ctypes.c_void_p),
    ]


@dataclass(frozen=True)
class Answer:
    config: dict[str, Any]
    match: str
    size_tuned: bool
    finished: bool
    pinned: bool
    verified: bool

    @property
    def is_final(self) -> bool:
        """Returns whether tuning this size on this device would add nothing."""
        return self.pinned or (self.match == "exact" and self.size_tuned and self.finished)


@functools.cache
def library() -> ctypes.CDLL:
    try:
        loaded = ctypes.CDLL(find_library())
    except OSError as error:
        raise NotInstalled(f"{error}. Install tunefarm, or name its {LIBRARY} in TUNEFARM_LIBRARY") from error
    loaded.tunefarm_last_error.restype = ctypes.c_char_p
    address = ctypes.c_void_p
    array: list[Any] = [address, ctypes.c_size_t]
    loaded.tunefarm_describe.argtypes = [address, *array, address]
    loaded.tunefarm_choose.argtypes = loaded.tunefarm_cuda_choose.argtypes = [address, address, *array, address]
    loaded.tunefarm_cuda_choose_on.argtypes = [address, ctypes.c_int, address, *array, address]
    loaded.tunefarm_launch_packed.restype = ctypes.c_int64
    return loaded


def check(status: int) -> None:
    """Raises the thread's latest error, unless the status is that of success."""
    if status:
        cause = library().tunefarm_last_error().decode(errors="replace")
        raise BadInput(cause) if status in (BAD_BUNDLE, BAD_ARGUMENT) else TuningFailed(cause)


def is_bundle(path: str) -> bool:
    """Returns whether a file begins as `tunefarm export` writes a bundle, gzipped or not."""
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        start = file.read(4096)
    if start.startswith(b"\x1f\x8b"):
        # The library says what is wrong with a damaged file.
        with contextlib.suppress(zlib.error):
            start = zlib.decompressobj(wbits=31).decompress(start, 256)
    return b'"tunefarm bundle"' in start[:256]


def best_in_bundle(path: str, problem: str | None, question: Mapping[str, Any]) -> Any:
    """Returns the JSON that `tunefarm best` would print."""
    answer = ctypes.c_char_p()
    asked = json.dumps(question, default=operator.index).encode()
    check(library().tunefarm_best(os.fsencode(path), problem and problem.encode(), asked, ctypes.byref(answer)))
    return json.loads(answer.value or b"")


class Catalog:
    """What a bundle has of one problem. It lasts as long as the process."""

    def __init__(self, handle: ctypes.c_void_p) -> None:
        self._handle = handle

    @classmethod
    def find(cls, bundle: Path, name: str) -> "Catalog | None":
        handle = ctypes.c_void_p()
        check(library().tunefarm_find(os.fsencode(bundle), name.encode(), ctypes.byref(handle)))
        return cls(handle) if handle else None

    def choose(
        self, version: str, model: str | None, sizes: Mapping[str, int], accepts: Callable[[Answer], bool]
    ) -> Answer | None:
        """Returns the first answer that `accepts` takes. A `model` of None is this machine's CPU."""
        offered: list[Answer] = []
        raised: list[BaseException] = []  # An exception cannot pass through C.

        def offer(text: bytes, context: object) -> bool:
            try:
                offered.append(Answer(**json.loads(text)))
                return accepts(offered[-1])
            except BaseException as error:
                raised.append(error)
                return True

        listed = (Size * len(sizes))(*(Size(name.encode(), value) for name, value in sizes.items()))
        question = _Question(version.encode(), model and model.encode(), listed, len(sizes), _Accepts(offer))
        status = library().tunefarm_ask(self._handle, ctypes.byref(question))
        if raised:
            raise raised[0]
        if status != NO_VARIANT:
            check(status)
        return offered[-1] if status == 0 else None
