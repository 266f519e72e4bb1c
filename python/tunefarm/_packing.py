"""What must travel for workers to call a function. All of it is hashed, so that an edit is measured anew."""

import argparse
import inspect
import pickle
import sys
import sysconfig
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PurePath
from types import CodeType, ModuleType
from typing import Any

import cloudpickle
import numpy as np

from . import adapter
from ._errors import BadInput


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


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names_in(inner)


def _data_read_by(name: str, module: ModuleType) -> dict[str, Any]:
    """The plain globals of a function and of those that it calls. The script may have set them since its import."""
    names, variables = [name], vars(module)
    for each in names:
        value = inspect.unwrap(variables[each]) if inspect.isfunction(variables[each]) else None
        if getattr(value, "__globals__", None) is variables:
            names += sorted(set(_names_in(getattr(value, "__code__"))) & variables.keys() - set(names))
    return {each: variables[each] for each in names if not each.startswith("__") and _is_data(variables[each])}


def _sources_of(module: ModuleType, path: Path) -> tuple[str, dict[str, bytes]]:
    """Its name for the adapter, and its file or its whole package."""
    if not module.__package__ or module.__spec__ is None:
        return path.name, {path.name: path.read_bytes()}
    root = path.parents[module.__package__.count(".") + 1]
    package = sorted((root / module.__package__.partition(".")[0]).rglob("*.py"))
    return module.__spec__.name, {str(file.relative_to(root)): file.read_bytes() for file in package}


def packed(function: Callable[..., Any]) -> tuple[str, dict[str, bytes]]:
    """What the adapter is to load, and its files. Triton reads a kernel's source, so that must stay a file."""
    module = sys.modules.get(getattr(function, "__module__", None) or "")
    name = getattr(function, "__name__", "")
    path = Path(getattr(module, "__file__", None) or "").resolve()
    is_installed = "site-packages" in path.parts or "dist-packages" in path.parts
    is_installed = is_installed or path.is_relative_to(Path(sysconfig.get_path("stdlib")).resolve())
    if (
        module
        and getattr(module, name, None) is function
        and path.suffix == ".py"
        and path.is_file()
        and not is_installed
    ):
        target, files = _sources_of(module, path)
        return f"{target}:{name}", files | {adapter.GLOBALS: pickle.dumps(_data_read_by(name, module))}
    try:
        return "function.pickle", {"function.pickle": cloudpickle.dumps(function)}
    except Exception as error:
        raise BadInput(f"the function cannot travel ({error}); define it at the top level of a .py file") from error
