"""Pickling for a worker, which has tensors of its own and imports no module of the user's."""

import contextlib
import io
import sys
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from types import CodeType, ModuleType
from typing import Any

import cloudpickle
import torch

from .._dependencies import Dependencies, is_users
from .._errors import BadInput
from .._packing import DiscreetPickler, Surveyor
from .jit_sources import JitFunction, is_jit, is_tritons, is_tritons_function
from .tensor_table import TensorTable

# Threads pickle in turn, as cloudpickle has one list of the modules that travel by value.
_pickling = threading.RLock()


@dataclass(frozen=True)
class TensorAt:
    """Stands for a tensor that is in the table already."""

    place: int


def _is_users_source(module: ModuleType) -> bool:
    return str(vars(module).get("__file__")).endswith(".py") and is_users(module) and not is_tritons(module.__name__)


class _StandIns:
    """Gives the persistent ids of one pickle. The adapter's Unpacker reads them."""

    def __init__(self, table: TensorTable | None) -> None:
        self._table = table
        self._sources: dict[int, Any] = {}  # by the function's id
        self._attribute_names: set[str] = set()  # of all code so far, which precedes its globals in a pickle
        self._kernels_modules: set[str] = set()
        self._sent_members: set[tuple[str, str]] = set()

    def __call__(self, value: Any) -> tuple[Any, ...] | None:
        if type(value) in (str, int, tuple, bool, float, bytes, dict, list):
            return None
        if isinstance(value, TensorAt):
            return "tensor", value.place
        if isinstance(value, torch.Tensor):
            if self._table is None:
                raise BadInput("it has captured a tensor; take that as an argument, as a worker has its own")
            return "tensor", self._table.place_of(value)
        if isinstance(value, torch.Size):
            return "same", tuple(value)  # A compiler reads it without PyTorch.
        if isinstance(value, torch.device) and value.type != "cpu":
            return ("device",)
        if isinstance(value, CodeType):
            self._attribute_names.update(value.co_names)
        elif isinstance(value, ModuleType):
            return self._of_module(value)
        elif is_jit(value):
            return self._of_jit(value)
        elif type(value).__name__ == "TensorWrapper":
            return "reinterpreted", value.base, value.dtype
        return None

    def _of_module(self, module: ModuleType) -> tuple[Any, ...] | None:
        name = module.__name__
        if name not in self._kernels_modules and not _is_users_source(module):
            return None
        used = sorted(self._attribute_names & vars(module).keys())
        members = {each: vars(module)[each] for each in used if (name, each) not in self._sent_members}
        self._sent_members.update((name, each) for each in members)
        if name in self._kernels_modules:
            self._note_kernels_modules(members)
        return "module", name, members

    def _of_jit(self, function: Any) -> tuple[Any, ...]:
        if is_tritons_function(function):
            return "import", function.fn.__module__, function.fn.__qualname__
        if id(function) not in self._sources:
            parts = JitFunction(function)
            self._attribute_names |= parts.attribute_names
            self._note_kernels_modules(parts.globals | parts.closure)
            self._sources[id(function)] = parts.source()
        return "jit", self._sources[id(function)]

    def _note_kernels_modules(self, scope: dict[str, Any]) -> None:
        """A library's module that has a kernel's helpers may take long to import, and so travels in part too."""
        for value in scope.values():
            if isinstance(value, ModuleType) and not is_tritons(value.__name__):
                if value.__name__.partition(".")[0] not in {"torch", "numpy", *sys.stdlib_module_names}:
                    self._kernels_modules.add(value.__name__)


class _Surveyor(Surveyor):
    def __init__(self, dependencies: Dependencies, table: TensorTable | None) -> None:
        super().__init__(dependencies)
        self._stand_in_for = _StandIns(table)

    def persistent_id(self, value: Any) -> Any:
        return self._stand_in_for(value) or super().persistent_id(value)


class _Pickler(DiscreetPickler):
    def __init__(self, file: io.BytesIO, variables: dict[str, str], table: TensorTable | None) -> None:
        super().__init__(file, variables)
        self._stand_in_for = _StandIns(table)

    def persistent_id(self, value: Any) -> Any:
        return self._stand_in_for(value) or super().persistent_id(value)


@contextlib.contextmanager
def users_code_by_value() -> Iterator[None]:
    registered = cloudpickle.list_registry_pickle_by_value()
    modules = [
        module
        for name, module in list(sys.modules.items())
        if "." not in name or type(sys.modules.get(name.partition(".")[0])) is ModuleType and _is_namespace(name)
        if type(module) is ModuleType and module.__name__ == name and name not in registered
        if _is_users_source(module)
    ]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def _is_namespace(name: str) -> bool:
    """Returns whether a module's top package is a mere folder, which does not tell whose code it holds."""
    return vars(sys.modules[name.partition(".")[0]]).get("__file__") is None


def pickled(value: Any, what: str, table: TensorTable | None = None) -> bytes:
    """Adds the tensors that it meets to the table. Without a table, it refuses them."""
    dependencies, file = Dependencies(), io.BytesIO()
    try:
        with _pickling, users_code_by_value():
            _Surveyor(dependencies, table).dump(value)
            _Pickler(file, dependencies.variables(), table).dump(value)
    except Exception as error:
        raise BadInput(f"{what} cannot travel: {error}") from error
    return file.getvalue()
