"""The runtime library's fall-back chain, which chooses a configuration from a bundle in this process."""

import ctypes
import functools
import json
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ._errors import BadInput, NotInstalled
from ._program import LIBRARY, find_library

NO_VARIANT = 3

_Accepts = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_char_p, ctypes.c_void_p)


class _Size(ctypes.Structure):
    _fields_ = [("name", ctypes.c_char_p), ("value", ctypes.c_int64)]


class _Question(ctypes.Structure):
    _fields_ = [
        ("source_hash", ctypes.c_char_p),
        ("model", ctypes.c_char_p),
        ("sizes", ctypes.POINTER(_Size)),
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
def _library() -> ctypes.CDLL:
    try:
        library = ctypes.CDLL(find_library())
    except OSError as error:
        raise NotInstalled(f"{error}. Install tunefarm, or name its {LIBRARY} in TUNEFARM_LIBRARY") from error
    library.tunefarm_last_error.restype = ctypes.c_char_p
    return library


def _last_error() -> BadInput:
    return BadInput(_library().tunefarm_last_error().decode(errors="replace"))


class Catalog:
    """What a bundle has of one problem. It lasts as long as the process."""

    def __init__(self, handle: ctypes.c_void_p) -> None:
        self._handle = handle

    @classmethod
    def find(cls, bundle: Path, name: str) -> "Catalog | None":
        handle = ctypes.c_void_p()
        if _library().tunefarm_find(os.fsencode(bundle), name.encode(), ctypes.byref(handle)):
            raise _last_error()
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

        listed = (_Size * len(sizes))(*(_Size(name.encode(), value) for name, value in sizes.items()))
        question = _Question(version.encode(), model and model.encode(), listed, len(sizes), _Accepts(offer))
        status = _library().tunefarm_ask(self._handle, ctypes.byref(question))
        if raised:
            raise raised[0]
        if status not in (0, NO_VARIANT):
            raise _last_error()
        return offered[-1] if status == 0 else None
