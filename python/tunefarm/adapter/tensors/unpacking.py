"""Reading the caller's pickles."""

import importlib
import io
import operator
import re
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from ..loading import DiscreetUnpickler
from .descriptions import Call, Subject
from .protocol import ProblemFault

CALLERS_PACKAGE = "tunefarm.adapter.tensors"  # On a worker, this package has another name.


class Unpacker:
    """Puts this process's tensors and kernels in the places that the caller has left for them."""

    def __init__(self, device: Any = None) -> None:
        self._device = device
        self._functions: Any = None
        self._modules: dict[str, ModuleType] = {}

    def load(self, packed: bytes, tensor_at: Callable[[int], Any] | None = None) -> Any:
        makers = {
            "tensor": tensor_at,
            "same": lambda value: value,
            "device": lambda: self._device,
            "module": self._module_with,
            "import": lambda module, name: operator.attrgetter(name)(importlib.import_module(module)),
            "jit": self._define,
            "reinterpreted": _reinterpreted,
        }
        return _Unpickler(packed, makers).load()

    def _module_with(self, name: str, members: dict[str, Any]) -> ModuleType:
        """Stands in for a module of the user's, and has what kernels use of it."""
        module = self._modules.setdefault(name, ModuleType(name))
        vars(module).update(members)
        return module

    def _define(self, source: Any) -> Any:
        from .jit_functions import JitFunctions

        self._functions = self._functions or JitFunctions()
        return self._functions.define(source)


def _reinterpreted(tensor: Any, dtype: Any) -> Any:
    from triton.runtime.jit import TensorWrapper

    return TensorWrapper(tensor, dtype)


class _Unpickler(DiscreetUnpickler):
    def __init__(self, packed: bytes, makers: dict[str, Any]) -> None:
        super().__init__(io.BytesIO(packed))
        self._makers = makers

    def find_class(self, module: str, name: str) -> Any:
        return super().find_class(module.replace(CALLERS_PACKAGE, str(__package__)), name)

    def persistent_load(self, pid: Any) -> Any:
        is_ours = pid and isinstance(pid[0], str)
        return self._makers[pid[0]](*pid[1:]) if is_ours else super().persistent_load(pid)


def read_call(file: str) -> Call:
    call: Call = Unpacker().load(Path(file).read_bytes())
    return call


def release_of(version: str) -> str:
    """Returns "2.10.0" for "2.10.0+cu128"."""
    return re.split(r"[^\d.]", version)[0].rstrip(".")


def read_subject(file: str, versions: dict[str, str]) -> Subject:
    """Refuses a subject that was recorded with other releases, as its winner would be stored for those."""
    subject: Subject = Unpacker().load(Path(file).read_bytes())
    for package, own in versions.items():
        if release_of(own) != (wanted := subject.packages.get(package, release_of(own))):
            raise ProblemFault(f"the calls were recorded with {package} {wanted}, and this worker has {own}")
    return subject
