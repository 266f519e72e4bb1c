"""Defining Triton's functions from their source, so that they get the caller's keys in Triton's cache."""

import ast
import contextlib
import linecache
from collections.abc import Iterator
from typing import Any

import triton
import triton.language

from .descriptions import JitSource

UNCHANGED = "__tunefarm_unchanged"  # takes each decorator's place, which keeps the function's first line
ENCLOSING = "__tunefarm_enclosing"


@contextlib.contextmanager
def _readable(source: JitSource) -> Iterator[None]:
    """Has `inspect` find the lines in their file, which this machine may lack."""
    before = linecache.cache.get(source.file)
    linecache.cache[source.file] = (0, None, ["\n"] * (source.first_line - 1) + list(source.lines), source.file)
    try:
        yield
    finally:
        del linecache.cache[source.file]
        if before is not None:
            linecache.cache[source.file] = before


def _bare_definition(source: JitSource) -> ast.FunctionDef:
    """Parses the function, without all that its definition would evaluate."""
    is_indented = source.lines[0][0].isspace()
    module = ast.parse("if True:\n" * is_indented + "".join(source.lines))
    ast.increment_lineno(module, source.first_line - 1 - is_indented)
    definition = next(node for node in ast.walk(module) if isinstance(node, ast.FunctionDef))
    definition.decorator_list = [
        ast.copy_location(ast.Name(UNCHANGED, ast.Load()), each) for each in definition.decorator_list
    ]
    definition.returns = None
    definition.args.defaults = []
    definition.args.kw_defaults = [None] * len(definition.args.kwonlyargs)
    for argument in ast.walk(definition.args):
        if isinstance(argument, ast.arg):
            argument.annotation = None
    return definition


def _python_function(source: JitSource, namespace: dict[str, Any]) -> Any:
    definition = _bare_definition(source)
    # The function's own name must stay a global, or its recursion would make a closure.
    name, definition.name = definition.name, f"{ENCLOSING}_result"
    module: Any = ast.parse(f"def {ENCLOSING}({', '.join([UNCHANGED, *source.closure])}): return {definition.name}")
    module.body[0].body.insert(0, definition)
    scope: dict[str, Any] = {}
    exec(compile(module, source.file, "exec", dont_inherit=True), namespace, scope)

    function = scope[ENCLOSING](lambda each: each, **source.closure)
    function.__code__ = function.__code__.replace(co_name=name)
    for attribute, value in {"__name__": name, "__qualname__": source.qualified_name, **source.attributes}.items():
        setattr(function, attribute, value)
    return function


def _decorator_of(source: JitSource) -> Any:
    if source.decorator == "constexpr":
        return triton.constexpr_function
    if source.decorator == "gluon":
        from triton.experimental import gluon

        return gluon.jit(**source.options)
    return triton.jit(**source.options)


class JitFunctions:
    """Functions of one module share their globals here too, as Triton's key counts a shared constant once."""

    def __init__(self) -> None:
        self._namespaces: dict[str, dict[str, Any]] = {}
        self._defined: dict[int, tuple[JitSource, Any]] = {}

    def define(self, source: JitSource) -> Any:
        if id(source) not in self._defined:
            self._defined[id(source)] = source, self._define_anew(source)
        return self._defined[id(source)][1]

    def _define_anew(self, source: JitSource) -> Any:
        # The interpreter looks for Triton's language among a function's globals.
        empty = {"__name__": source.module, "__tunefarm_language": triton.language}
        namespace = self._namespaces.setdefault(source.module, empty)
        namespace.update(source.globals)
        with _readable(source):
            function = _decorator_of(source)(_python_function(source, namespace))
            if hasattr(function, "rewrite"):
                function.rewrite()  # The interpreter would read the source only at the first launch.
            elif source.edited_source:
                function._unsafe_update_src(source.edited_source)
        namespace.setdefault(function.__name__, function)
        return function
