"""Taking a Triton function apart into its source and the globals that it uses."""

import ast
import contextlib
import functools
import inspect
import re
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, Literal

from .._dependencies import code_within, is_installed, is_users
from .._errors import BadInput
from ..adapter.tensors.descriptions import JitSource

JIT_OPTIONS = ("version", "do_not_specialize", "do_not_specialize_on_alignment", "debug", "noinline")
FUNCTION_ATTRIBUTES = ("__defaults__", "__kwdefaults__", "__annotations__")


def is_jit(value: object) -> bool:
    """Does not import Triton, without which there is no such function."""
    if "triton" not in sys.modules:
        return False
    interpreted = getattr(sys.modules.get("triton.runtime.interpreter"), "InterpretedFunction", ())
    return isinstance(value, (sys.modules["triton.runtime.jit"].JITCallable, interpreted))


def is_interpreted(function: Any) -> bool:
    return hasattr(function, "rewrite")


def is_tritons(module: str) -> bool:
    return module.partition(".")[0] == "triton"


def is_tritons_function(function: Any) -> bool:
    return is_tritons(function.fn.__module__) and "<locals>" not in function.fn.__qualname__


def options_of(function: Any) -> dict[str, Any]:
    """Returns the arguments of its decorator, as far as they change a program."""
    if is_interpreted(function):
        given = {name: function.kwargs.get(name) for name in (*JIT_OPTIONS, "repr")}
    else:
        given = {name: getattr(function, name, None) for name in JIT_OPTIONS} | {"repr": getattr(function, "_repr", 0)}
    return {name: value for name, value in given.items() if value}


def _decorator_of(function: Any) -> Literal["jit", "gluon", "constexpr"]:
    if not hasattr(function, "run"):
        return "constexpr"
    return "gluon" if not is_interpreted(function) and function.is_gluon() else "jit"


def _without_decorators(lines: list[str]) -> str:
    text = textwrap.dedent("".join(lines))
    start = re.search(r"^def\s", text, re.MULTILINE)
    assert start is not None, "Triton has found the definition too"
    return text[start.start() :]


class JitFunction:
    """What one function consists of. Those that it calls are among its `globals`."""

    def __init__(self, function: Any) -> None:
        self._function = function
        python = function.fn
        try:
            if is_interpreted(function):
                self._lines, self._first_line = inspect.getsourcelines(python)
            else:
                self._lines, self._first_line = function.raw_src, function.starting_line_number
        except OSError as error:
            raise BadInput(f"Triton's function '{python.__name__}' has no source: {error}") from error
        self._unedited = _without_decorators(self._lines)
        self.text: str = getattr(function, "src", self._unedited)

        nodes = list(ast.walk(ast.parse(self.text)))
        self.attribute_names = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
        self.closure = dict(inspect.getclosurevars(python).nonlocals)
        own = {*python.__code__.co_varnames, *python.__code__.co_cellvars, *self.closure}
        names = sorted({node.id for node in nodes if isinstance(node, ast.Name)} - own)
        scope = python.__globals__
        self.globals = {name: scope[name] for name in names if name in scope and scope[name] is not function}

    def source(self) -> JitSource:
        python = self._function.fn
        return JitSource(
            _decorator_of(self._function),
            options_of(self._function),
            python.__module__,
            python.__qualname__,
            python.__code__.co_filename,
            self._first_line,
            tuple(self._lines),
            None if self.text == self._unedited else self.text,
            self.globals,
            self.closure,
            {name: getattr(python, name) for name in FUNCTION_ATTRIBUTES},
        )


def source_text_of(function: Any) -> str:
    """Returns what tells one Python function from another on any machine."""
    try:
        return textwrap.dedent(inspect.getsource(function))
    except (OSError, TypeError):
        return str(getattr(function, "__qualname__", type(function).__qualname__))


def _is_constant(value: Any) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_constant, value))
    return value is None or isinstance(value, int | float | str)


def _is_users(value: Any) -> bool:
    """Returns whether it is a Python function that no installed package has defined."""
    return isinstance(value, FunctionType) and not is_installed(Path(value.__code__.co_filename))


def _used_by(function: FunctionType) -> dict[str, Any]:
    """Returns its defaults, its closure, and what it names of its globals and of the user's modules among them."""
    names = sorted({name for code in code_within(function.__code__) for name in code.co_names if name[:2] != "__"})
    used = {name: function.__globals__[name] for name in names if name in function.__globals__}
    used |= {f"default {place}": each for place, each in enumerate(function.__defaults__ or ())}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
        with contextlib.suppress(ValueError):  # The variable has no value yet.
            used[name] = cell.cell_contents
    for alias, module in list(used.items()):
        if isinstance(module, ModuleType) and is_users(module) and not is_tritons(module.__name__):
            used |= {f"{alias}.{name}": vars(module)[name] for name in names if name in vars(module)}
    return used


def _texts_of_python(function: FunctionType) -> Iterator[str]:
    """Yields its source, and the user's constants and helpers that it uses. Lists and other objects are left out, as
    they may be a process's state."""
    functions = [function]  # This grows as helpers are found.
    for each in functions:
        yield source_text_of(each)
        for name, value in _used_by(each).items() if _is_users(each) else ():
            if _is_constant(value):
                yield f"{name} = {value!r}"
            elif inspect.isroutine(value) and _is_users(helper := inspect.unwrap(value)) and helper not in functions:
                functions.append(helper)


def texts_of(value: Any, attribute_names: frozenset[str] = frozenset(), path: tuple[Any, ...] = ()) -> Iterator[str]:
    """Yields all that decides how a kernel computes: its source, and that of all that it uses. No file's name or
    line's number is among it, so that a kernel may move."""
    is_met_again = any(value is each for each in path)
    if is_jit(value) and not is_tritons_function(value):
        if is_met_again:
            raise BadInput(f"'{value.fn.__name__}' cannot travel: it calls itself through another function")
        function = JitFunction(value)
        yield function.text
        defaults = value.fn.__defaults__ or ()
        for name, each in (options_of(value) | function.globals | function.closure | {"": defaults}).items():
            yield name
            yield from texts_of(each, frozenset(function.attribute_names), (*path, value))
    elif isinstance(value, ModuleType) and not is_tritons(value.__name__):
        for name in sorted(attribute_names & vars(value).keys()) if not is_met_again else ():
            yield name
            yield from texts_of(vars(value)[name], attribute_names, (*path, value))
    elif isinstance(value, ModuleType):
        yield value.__name__
    elif is_jit(value):
        yield value.fn.__qualname__
    elif isinstance(value, tuple | list):
        yield from (text for each in value for text in texts_of(each, attribute_names, path))
    elif type(value).__name__ == "constexpr":
        yield from texts_of(value.value, attribute_names, path)
    elif isinstance(value, functools.partial):
        yield from texts_of([value.func, value.args, sorted(value.keywords.items())], attribute_names, path)
    elif isinstance(value, set | frozenset):
        yield from sorted(texts_of(list(value), attribute_names, path))  # Its order differs between processes.
    elif inspect.isroutine(value) and isinstance(python := inspect.unwrap(value), FunctionType):
        yield from _texts_of_python(python)
    elif inspect.isroutine(value) or inspect.isclass(value):
        yield value.__name__ if is_tritons(getattr(value, "__module__", None) or "") else source_text_of(value)
    else:
        yield re.sub(r" at 0x[0-9a-f]+", "", repr(value))
