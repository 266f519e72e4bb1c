"""The expressions in a user's source whose values can be constrained, and a function with those values wrapped.

A site is such an expression. What is done to it here must be what wrapping it in the source does, so a value is left
out where a transformation or a library stands between the two.
"""

import ast
import functools
import itertools
import linecache
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
from jax.extend import core

from .._dependencies import is_installed
from ._jitted import Jitted, is_random_key

OWN_FOLDER = str(Path(__file__).parent)
# These primitives run the jaxprs among their parameters as they are.
TRANSPARENT = ("jit", "scan", "while", "cond")
TRANSFORMED = re.compile(r"\b(vmap|jvp|transpose)\(")

Wrapper = Callable[[Any], Any]


class Site(NamedTuple):
    """The span of an expression. Columns count bytes of UTF-8, as Python's own do."""

    file: str
    line: int
    end_line: int
    column: int
    end_column: int


@functools.cache
def _is_users(file: str) -> bool:
    return not is_installed(Path(file)) and not Path(file).is_relative_to(Path(jax.__file__).parent)


def _users_calls(equation: Any) -> tuple[Any, ...]:
    """Returns the frames of the user's code that made an equation, innermost first, as pairs of code and offset."""
    traceback = equation.source_info.traceback
    frames = zip(*traceback.raw_frames()) if traceback else ()
    inside = itertools.takewhile(lambda frame: not frame[0].co_filename.startswith(OWN_FOLDER), frames)
    return tuple(frame for frame in inside if _is_users(frame[0].co_filename))


def _site_at(calls: Sequence[Any]) -> Site | None:
    if not calls:
        return None
    code, offset = calls[0]
    return Site(code.co_filename, *next(itertools.islice(code.co_positions(), offset // 2, None)))


def _users_of_variables(equations: Sequence[Any]) -> Counter[Any]:
    return Counter(each for equation in equations for each in equation.invars if isinstance(each, core.Var))


def _evaluations_in(jaxpr: Any, enclosing: Site | None) -> Iterator[tuple[Site, int | None]]:
    """Yields each evaluation of a user's expression, with the place of the equation that gives its value. The place is
    None unless that value is one array, which no transformation has changed."""
    uses = _users_of_variables(jaxpr.eqns) + Counter(each for each in jaxpr.outvars if isinstance(each, core.Var))
    end = 0
    for calls, grouped in itertools.groupby(jaxpr.eqns, _users_calls):
        equations = list(grouped)
        end += len(equations)
        site = _site_at(calls)
        # The equations that a loop adds to its own body have the site of the whole loop.
        if site is None or site == enclosing:
            continue
        own_uses = _users_of_variables(equations)
        escaping = [each for equation in equations for each in equation.outvars if uses[each] > own_uses[each]]
        is_plain = not TRANSFORMED.search(str(equations[-1].source_info.name_stack))
        yield site, end - 1 if is_plain and len(escaping) == 1 and escaping == list(equations[-1].outvars) else None


def _with_bodies(equation: Any, change: Callable[[Any, Site | None], Any]) -> Any:
    """Returns the equation with `change` applied to each jaxpr that it runs, if the user wrote that."""
    if equation.primitive.name not in TRANSPARENT or TRANSFORMED.search(str(equation.source_info.name_stack)):
        return equation
    # JAX caches a library's jitted function with the frames of whoever called it first.
    if equation.primitive.name == "jit":
        if not _is_users(equation.params["jaxpr"].jaxpr.debug_info.func_filename or jax.__file__):
            return equation

    def changed(parameter: Any) -> Any:
        if isinstance(parameter, core.ClosedJaxpr):
            return parameter.replace(jaxpr=change(parameter.jaxpr, _site_at(_users_calls(equation))))
        return tuple(map(changed, parameter)) if type(parameter) is tuple else parameter

    return equation.replace(params={name: changed(parameter) for name, parameter in equation.params.items()})


def _traced(jitted: Jitted, arguments: Sequence[Any]) -> Any:
    """The new function keeps JAX from reusing an earlier trace, and its frame marks where the user's frames end."""
    static_argnums = jitted.options.get("static_argnums")
    return jax.jit(lambda *each: jitted.function(*each), static_argnums=static_argnums).trace(*arguments)


def _expressions_in(file: str) -> set[Site]:
    """Returns no sites for a file whose source cannot be read, as in an interactive interpreter."""
    try:
        nodes = ast.walk(ast.parse("".join(linecache.getlines(file))))
    except SyntaxError:
        return set()
    return {
        Site(file, node.lineno, node.end_lineno or 0, node.col_offset, node.end_col_offset or 0)
        for node in nodes
        if isinstance(node, ast.expr)
    }


def sites_of(jitted: Jitted) -> list[Site]:
    """Returns the expressions that give one inner array whenever they are evaluated, of one rank that is above 1."""
    whole = _traced(jitted, jitted.stand_ins).jaxpr.jaxpr
    results = {each for each in whole.outvars if isinstance(each, core.Var)}
    ranks: defaultdict[Site, set[int]] = defaultdict(set)

    def note(jaxpr: Any, enclosing: Site | None) -> Any:
        for site, place in _evaluations_in(jaxpr, enclosing):
            value = None if place is None else jaxpr.eqns[place].outvars[0]
            # JAX ignores the format of a result that is constrained, and lets XLA choose one.
            ranks[site].add(0 if value is None or value in results or is_random_key(value.aval) else value.aval.ndim)
        for equation in jaxpr.eqns:
            _with_bodies(equation, note)
        return jaxpr

    note(whole, None)
    expressions = set().union(*map(_expressions_in, {site.file for site in ranks}))
    return [site for site, found in ranks.items() if site in expressions and len(found) == 1 and min(found) > 1]


def _followed_by(equation: Any, wrapper: Wrapper) -> list[Any]:
    """Returns the equation, and the wrapper's one equation, which takes over its result's variable."""
    value = equation.outvars[0].aval
    # A new function gets new variables, which a cached trace would not.
    traced = jax.make_jaxpr(lambda array: wrapper(array))(value).jaxpr
    (wrapping,) = traced.eqns
    return [equation.replace(outvars=list(traced.invars)), wrapping.replace(outvars=equation.outvars)]


def with_sites_wrapped(jitted: Jitted, wrappers: Mapping[Site, Wrapper]) -> Callable[..., Any]:
    """Returns a function that computes what the user's does, with the values of these sites passed through their
    wrappers. It traces the user's function whenever it is traced itself, and so takes other shapes too."""

    def wrap(jaxpr: Any, enclosing: Site | None) -> Any:
        wrapped = {place: wrappers[site] for site, place in _evaluations_in(jaxpr, enclosing) if site in wrappers}
        equations = []
        for place, equation in enumerate(_with_bodies(each, wrap) for each in jaxpr.eqns):
            equations += _followed_by(equation, wrapped[place]) if place in wrapped else [equation]
        return jaxpr.replace(eqns=equations)

    @functools.wraps(jitted.function)
    def function(*arguments: Any) -> Any:
        traced = _traced(jitted, arguments)
        edited = traced.jaxpr.replace(jaxpr=wrap(traced.jaxpr.jaxpr, None))
        results = core.jaxpr_as_fun(edited)(*jax.tree.leaves(jitted.dynamic_among(arguments)))
        return jax.tree.structure(traced.out_info).unflatten(results)

    return function
