"""Lists of configurations, from parameters and for a problem file."""

import contextlib
import itertools
import json
import math
import random
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from .._errors import BadInput
from ..adapter.calls import named_by
from ..adapter.tensors.descriptions import ABSENT

MAX_COMBINATIONS = 1_000_000
MAX_CONFIGURATIONS = 20_000
MAX_VOTERS = 48
MAX_DRAWS = 5000
FUNCTIONS = {"min": min, "max": max, "abs": abs, "cdiv": lambda a, b: -(-a // b)}

Label = Mapping[str, Any]  # a configuration's parameters, each a number, a boolean or a text


class Constraint:
    """A Python expression as text, or a function. Either takes the values that it names."""

    def __init__(self, given: str | Callable[..., Any]) -> None:
        self.given = given
        self._label = given if isinstance(given, str) else getattr(given, "__name__", "a function")
        if callable(given):
            self._test: Callable[[Label], Any] = lambda values: given(**{name: values[name] for name in self.names})
            self.names = set(named_by(given, dict.fromkeys(given.__code__.co_varnames[: given.__code__.co_argcount])))
            return
        try:
            code = compile(given.strip(), "<constraint>", "eval")
        except SyntaxError as error:
            raise BadInput(f"the constraint '{given}' is no expression: {error.msg}") from None
        scope = {"__builtins__": FUNCTIONS}
        self._test = lambda values: eval(code, scope, values)
        self.names = set(code.co_names) - FUNCTIONS.keys()

    def holds_for(self, values: Label) -> bool:
        try:
            return bool(self._test(values))
        except (NameError, KeyError) as error:
            unknown = ", ".join(sorted(self.names - values.keys()))
            raise BadInput(
                f"the constraint '{self._label}' names what is no parameter or argument: {unknown}"
            ) from error


def constraints_of(given: str | Callable[..., Any] | Iterable[str | Callable[..., Any]]) -> list[Constraint]:
    return [Constraint(each) for each in ([given] if isinstance(given, str) or callable(given) else given)]


def combinations_of(parameters: Mapping[str, Iterable[Any]], constraints: Sequence[Constraint]) -> list[dict[str, Any]]:
    values = [list(each) for each in parameters.values()]
    if (count := math.prod(map(len, values))) > MAX_COMBINATIONS:
        raise BadInput(f"the parameters have {count:,} combinations, and may have {MAX_COMBINATIONS:,}")
    every = (dict(zip(parameters, each)) for each in itertools.product(*values))
    allowed = (each for each in every if all(constraint.holds_for(each) for constraint in constraints))
    found = list(itertools.islice(allowed, MAX_CONFIGURATIONS + 1))
    if len(found) > MAX_CONFIGURATIONS:
        raise BadInput(
            f"over {MAX_CONFIGURATIONS:,} configurations meet the constraints; add one, or list fewer values"
        )
    if not found:
        raise BadInput("no combination of the parameters meets the constraints")
    return found


def voters_among(labels: Sequence[Label]) -> list[Label]:
    """Returns a fair draw, which is much the same from the lists of all sizes, so that they share its compiles."""
    return sorted(labels, key=lambda label: zlib.crc32(json.dumps(label, sort_keys=True).encode()))[:MAX_VOTERS]


def drawn_voters(parameters: Mapping[str, Sequence[Any]], constraints: Sequence[str], sizes: Label) -> list[Label]:
    """Draws from a space that may be too large to list. A constraint that only the farm can evaluate, such as one on
    the device, is left out; a voter that breaks it fails or is outvoted."""
    tests = []
    for text in constraints:
        with contextlib.suppress(BadInput):
            tests.append(Constraint(text))
    tests = [each for each in tests if each.names <= {*parameters, *sizes}]
    draw = random.Random(0)
    found: dict[str, Label] = {}
    for _ in range(MAX_DRAWS):
        label = {name: draw.choice(values) for name, values in parameters.items()}
        with contextlib.suppress(ArithmeticError):
            if all(each.holds_for({**sizes, **label}) for each in tests):
                found.setdefault(repr(label), label)
        if len(found) == min(MAX_VOTERS, math.prod(map(len, parameters.values()))):
            break
    return list(found.values())


class Axes:
    """The parameters of a problem file, with the values that some configuration has."""

    def __init__(self, parameters: Mapping[str, Iterable[Any]]) -> None:
        self.values = {name: list(values) for name, values in parameters.items()}
        self._places = {name: {value: index for index, value in enumerate(each)} for name, each in self.values.items()}

    @classmethod
    def of(cls, labels: Sequence[Label]) -> "Axes":
        names = dict.fromkeys(name for label in labels for name in label)
        found = {name: {label.get(name, ABSENT) for label in labels} for name in names}
        # The search takes neighbours in a list for similar values.
        return cls({name: sorted(found[name], key=lambda value: (isinstance(value, str), value)) for name in names})

    def including(self, labels: Sequence[Label]) -> "Axes":
        """Adds the parameters and values that these have, as a pruner may make configurations of its own."""
        axes = self._places.items()
        if all(
            label.keys() <= self.values.keys() and all(label.get(name, ABSENT) in places for name, places in axes)
            for label in labels
        ):
            return self
        first = {name: values[0] for name, values in self.values.items()}
        return Axes.of([*labels, *(first | {name: value} for name, values in self.values.items() for value in values)])

    def completed(self, label: Label) -> dict[str, Any]:
        return {name: label.get(name, ABSENT) for name in self.values}

    def text_of(self, labels: Iterable[Label]) -> str:
        """Writes configurations as "0 2 1,1 0 1": for each, the index of every parameter's value."""
        axes = self._places.items()
        return ",".join(" ".join(str(places[label.get(name, ABSENT)]) for name, places in axes) for label in labels)
