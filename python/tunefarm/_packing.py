"""What must travel for workers to call a function. All of it is hashed, so that an edit is measured anew."""

import argparse
import inspect
import io
import os
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path, PurePath
from types import CodeType, ModuleType
from typing import Any

import cloudpickle
import numpy as np

from . import adapter
from ._dependencies import Dependencies, code_within, is_users
from ._errors import BadInput
from .adapter.loading import DEPENDENCIES, GLOBALS

ADAPTER = "tunefarm_adapter"  # the package as which the adapter travels
SHORTEST_SECRET = 6  # A shorter value would be found in other texts by chance.


def check_signature(function: Callable[..., Any], parameters: Sequence[str], others: Sequence[str]) -> None:
    for name in parameters:
        if name in others:
            raise BadInput(f"'{name}' is a parameter, and an argument or a size too")
    try:
        named = adapter.named_by(function, dict.fromkeys([*parameters, *others]))
        inspect.signature(function).bind(**named)
    except (TypeError, ValueError) as error:
        raise BadInput(
            f"the function is called with those of {[*parameters, *others]} that it names: {error}"
        ) from error
    for name in parameters:
        if name not in named:
            raise BadInput(f"the function takes no '{name}', so that parameter would change nothing")


def _is_data(value: Any) -> bool:
    if type(value) in (list, tuple, set):
        return all(map(_is_data, value))
    if type(value) is argparse.Namespace:
        return _is_data(vars(value))
    if type(value) is dict:
        return _is_data(list(value.items()))
    is_plain = value is None or type(value) in (bool, int, float, str, bytes, range, np.ndarray)
    return is_plain or isinstance(value, np.generic | np.dtype | PurePath)


def _data_read_by(function: Callable[..., Any]) -> dict[str, dict[str, Any]]:
    """By module, the plain globals of a function and of the user's code that it uses. The script may have set them
    since their import."""
    found: dict[str, dict[str, Any]] = {}
    reached: list[Any] = [function]
    for each in reached:
        if inspect.isclass(each):
            used = [getattr(member, "__func__", member) for member in vars(each).values()]
        else:
            used, unwrapped = [], inspect.unwrap(each)
            if not inspect.isfunction(unwrapped):
                continue
            names = sorted({name for code in code_within(unwrapped.__code__) for name in code.co_names})
            scopes = [unwrapped.__globals__]
            for scope in scopes:
                for name in (name for name in names if name in scope and not name.startswith("__")):
                    value = scope[name]
                    if _is_data(value):
                        found.setdefault(scope.get("__name__", "__main__"), {})[name] = value
                    elif inspect.ismodule(value) and is_users(value) and not _is_among(vars(value), scopes):
                        scopes.append(vars(value))
                    else:
                        used.append(value)
        for value in used:
            is_code = inspect.isfunction(value) or inspect.isclass(value)
            home = sys.modules.get(value.__module__) if is_code else None
            if home and is_users(home) and not _is_among(value, reached):
                reached.append(value)
    return found


def _is_among(value: Any, others: Sequence[Any]) -> bool:
    return any(value is other for other in others)


class Surveyor(cloudpickle.Pickler):  # type: ignore[misc]
    """Notes the code, modules and texts that a pickle would hold or name."""

    def __init__(self, dependencies: Dependencies) -> None:
        super().__init__(io.BytesIO())
        self._dependencies = dependencies

    def persistent_id(self, value: Any) -> tuple[()] | None:
        if value is os.environ:
            self._dependencies.add_names(["environ"])
            return ()
        if type(value) is str:
            self._dependencies.add_text(value)
        elif isinstance(value, CodeType):
            self._dependencies.add_code(value)
        elif isinstance(value, ModuleType):
            self._dependencies.add_import(value.__name__)
        elif inspect.isroutine(value) or inspect.isclass(value):
            self._dependencies.add_names([getattr(value, "__name__", "")])
            if home := _home_of(value):
                self._dependencies.add_import(home.__name__)
        return None


class DiscreetPickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Names environment variables in place of their values. The adapter puts its own worker's values back."""

    def __init__(self, file: io.BytesIO, variables: Mapping[str, str]) -> None:
        super().__init__(file)
        self._names = {value: name for name, value in sorted(variables.items()) if len(value) >= SHORTEST_SECRET}
        self._secrets = re.compile(f"({'|'.join(map(re.escape, sorted(self._names, key=len, reverse=True)))})")

    def persistent_id(self, value: Any) -> tuple[bytes, ...] | None:
        if value is os.environ:
            return ()
        if type(value) is not str or not self._names or len(parts := self._secrets.split(value)) == 1:
            return None
        return tuple(os.fsencode(self._names[part] if index % 2 else part) for index, part in enumerate(parts))


def _pickled(value: Any, variables: Mapping[str, str]) -> bytes:
    file = io.BytesIO()
    DiscreetPickler(file, variables).dump(value)
    return file.getvalue()


def _home_of(value: Any) -> ModuleType | None:
    """The module that has a function or a class at its top level, if one does."""
    module = sys.modules.get(getattr(value, "__module__", None) or "")
    return module if getattr(module, getattr(value, "__name__", ""), None) is value else None


def _sources_of(module: ModuleType, path: Path) -> tuple[str, dict[str, bytes]]:
    """Its name for the adapter, and its file or its whole package."""
    if not module.__package__ or module.__spec__ is None:
        return path.name, {path.name: path.read_bytes()}
    root = path.parents[module.__package__.count(".") + 1]
    package = sorted((root / module.__package__.partition(".")[0]).rglob("*.py"))
    return module.__spec__.name, {str(file.relative_to(root)): file.read_bytes() for file in package}


def packed(function: Callable[..., Any], listed: Mapping[str, bytes]) -> tuple[str, dict[str, bytes]]:
    """What the adapter is to load, and all files for that. Triton reads a kernel's source, so that must stay a file."""
    dependencies = Dependencies()
    data = _data_read_by(function)
    module = _home_of(function)
    pickles: dict[str, Any] = {}
    own_data = {}
    if (
        module
        and is_users(module)
        and (path := Path(str(module.__file__)).resolve()).suffix == ".py"
        and path.is_file()
    ):
        file, sources = _sources_of(module, path)
        target = f"{file}:{function.__name__}"
        own_data = data.pop(module.__name__, {})
        dependencies.add_sources({**sources, **listed}, entries={file: function.__name__})
    else:
        target = "function.pickle"
        pickles[target] = function
        data.pop(getattr(function, "__module__", "__main__"), None)  # The pickle has those.
        dependencies.add_sources(listed)
    data.pop("__main__", None)  # A worker has no such module.
    pickles[GLOBALS] = own_data, data

    try:
        Surveyor(dependencies).dump(pickles)
        files = {name: _pickled(value, dependencies.variables()) for name, value in pickles.items()}
    except Exception as error:
        raise BadInput(f"the function cannot travel ({error}); define it at the top level of a .py file") from error
    for source in sorted(Path(adapter.__file__).parent.glob("*.py")):
        files[f"{ADAPTER}/{source.name}"] = source.read_bytes()
    return target, dict(sorted(dependencies.files.items())) | files | {DEPENDENCIES: dependencies.summary()}
