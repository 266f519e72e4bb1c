"""`tune_params` and `restrictions`, and all else that a script gives as a function of the parameters."""

import builtins
import inspect
import math
import re
from collections.abc import Callable, Hashable, Iterable, Mapping
from types import CodeType
from typing import Any

import numpy as np

from .._dependencies import code_within
from .._errors import BadInput
from .._problem import plain, problem_file, space_of
from .._program import run
from .refusals import refusal
from .tables import Config, NoResult, Table, WatchedConfig

Restriction = Callable[[Any], Any]

# Kernel Tuner evaluates text with Python, where it can use these beside the built-in functions.
PYTHON_NAMES = {"np": np, "numpy": np, "math": math, "ceil": math.ceil, "floor": math.floor}
OUR_FUNCTIONS = {"min", "max", "abs", "range", "list", "len", "sum", "any", "all", "int", "float"}
ONLY_IN_PYTHON = {*PYTHON_NAMES, *dir(builtins)} - OUR_FUNCTIONS - {"True", "False"}


def with_values(text: str, config: Mapping[str, Any]) -> str:
    """Replaces each word that is a parameter's name by its value."""
    return re.sub(r"\w+", lambda word: str(config[word[0]]) if word[0] in config else word[0], text)


def _names_in(code: CodeType) -> set[str]:
    return {name for each in code_within(code) for name in each.co_names}


def function_of_text(what: str, text: str) -> Callable[[Mapping[str, Any]], Any]:
    """Returns a function that evaluates the text with Python, on the values that it is given by name."""
    try:
        code = compile(text.strip(), what, "eval")
    except SyntaxError as error:
        raise BadInput(f"{what}: {text!r} is no expression: {error.msg}") from error
    names = sorted(_names_in(code))
    return lambda known: eval(code, PYTHON_NAMES | {name: known[name] for name in names if name in known})


def _as_function_of_config(given: Any, parameters: list[str]) -> Restriction:
    """Takes a function of a dict, one of the parameters themselves, or one of python-constraint's classes."""
    function, named = given[:2] if isinstance(given, tuple) else (given, None)
    if not callable(function):
        raise refusal(f"a {type(function).__name__} in `restrictions`", "give text or functions")
    names = list(named or parameters)
    if hasattr(function, "forwardCheck"):
        return lambda config: function(names, {}, {name: config[name] for name in names})
    if named is None:
        own_names = [
            name
            for name, each in inspect.signature(function).parameters.items()
            if each.default is each.empty or name in parameters
        ]
        if own_names and set(own_names) <= set(parameters):
            names = own_names
        elif len(own_names) == 1 and not inspect.getfullargspec(function).varargs:
            takes_names = inspect.getfullargspec(function).varkw
            return lambda config: function(**config) if takes_names else function(config)
    return lambda config: function(*(config[name] for name in names))


class Space:
    """The parameters and constraints of a problem. Call `raise_reachable_errors` once all tables are made."""

    def __init__(self, tune_params: Mapping[str, Iterable[Any]], restrictions: Any = None) -> None:
        self.values: dict[str, Any] = space_of(tune_params, ())["parameters"]
        for name, values in self.values.items():
            if not isinstance(values, list) or not values:
                raise BadInput(f"`tune_params` needs a list of values for '{name}', and has {values!r}")
        self.sizes: dict[str, int] = {}
        self.constraints: list[str] = []
        self._restrictions: list[Restriction] = []
        self._tables: list[Table] = []
        for restriction in restrictions if isinstance(restrictions, list | tuple) else [restrictions]:
            if restriction is not None:
                self._restrict(restriction)

    def _restrict(self, given: Any) -> None:
        what = "`restrictions`"
        is_text = isinstance(given, str)
        holds = function_of_text(what, given) if is_text else _as_function_of_config(given, list(self.values))
        self._restrictions.append(holds)
        if is_text and not self._needs_python(given):
            self.constraints.append(given)
        else:
            # Where it raises, the configuration stays, so that the error shows unless another rules that out.
            self.constraints += self.table(what, lambda config: bool(holds(config))).constraints(bool)

    def _needs_python(self, text: str) -> bool:
        if "{" in text or re.search(r"\bis\b", text):
            return True
        return bool(ONLY_IN_PYTHON.intersection(re.findall(r"(?<![\w.'\"])\w+", text)) - self.values.keys())

    def _is_ruled_out(self, chosen: Config) -> bool:
        """Returns whether a restriction fails on these values, whatever the other parameters are."""
        for holds in self._restrictions:
            config = WatchedConfig(self.values, chosen)
            try:
                if not holds(config) and not config.newly_read:
                    return True
            except Exception:
                continue  # That is the farm's to report, if it matters.
        return False

    def table(self, what: str, function: Callable[[Any], Hashable], only_valid: bool = False) -> Table:
        """With `only_valid`, results that no valid configuration has are left out where that can be told."""
        is_ruled_out = self._is_ruled_out if only_valid else lambda _: False
        table = Table(what, function, self.values, is_ruled_out)
        if not table.results and not table.errors:
            raise BadInput("`restrictions` leave no configuration")
        self._tables.append(table)
        return table

    def number(self, what: str, given: Any) -> str:
        """Returns an expression for an integer, text or a function. As in Kernel Tuner, text is rounded down."""
        if isinstance(given, int | np.integer) or (isinstance(given, str) and not self._needs_python(given)):
            return f"int({given})"
        if isinstance(given, str):
            return f"int({self.number(what, function_of_text(what, given))})"
        if not callable(given):
            raise refusal(f"a {type(given).__name__} in {what}", "give integers, expressions as text, or functions")
        return self.table(what, lambda config: _as_number(what, given(config))).expression()

    def problem(self, more_constraints: Iterable[str] = ()) -> dict[str, Any]:
        """Returns its part of a problem file."""
        return {"constraints": [*self.constraints, *more_constraints], "parameters": self.values}

    def confinement(self, has_callbacks: bool) -> list[str]:
        """Returns constraints that rule out a stored winner with other values, where functions know only these."""
        is_needed = has_callbacks or self._tables
        return [f"{name} in {values!r}" for name, values in self.values.items()] if is_needed else []

    def without_kernel(self, more_constraints: Iterable[str] = ()) -> tuple[dict[str, Any], dict[str, bytes]]:
        """Returns a problem that can only be counted and replayed, and its files."""
        launch = {"kernel": "none", "arguments": [], "global": [1]}
        rest = {"source": "none.cl", "sizes": self.sizes, "arguments": {}, "launch": [launch]}
        return self.problem(more_constraints) | rest, {"none.cl": b"__kernel void none() {}\n"}

    def count(self, more_constraints: Iterable[str] = ()) -> int:
        with problem_file(*self.without_kernel(more_constraints)) as path:
            return int(run(["space", "--", str(path)])["valid"])

    def raise_reachable_errors(self) -> None:
        """Raises what a function raised for a valid configuration, as Kernel Tuner would on reaching that."""
        for table in self._tables:
            if table.errors and self._reaches(table, set(table.errors)):
                raise next(error for leaf, error in table.errors.items() if self._reaches(table, {leaf}))

    def _reaches(self, table: Table, leaves: set[NoResult]) -> bool:
        try:
            return self.count(table.constraints(lambda leaf: leaf in leaves)) > 0
        except BadInput as error:
            if "leave no configuration" not in str(error):
                raise
            return False


def _as_number(what: str, value: Any) -> int | float:
    number = plain(value)
    if not isinstance(number, int | float) or not math.isfinite(number):
        raise BadInput(f"the function in {what} gives {value!r}, which is no finite number")
    return int(number) if number == int(number) else number
