"""Turns a function of the parameters into an expression, so that workers need not call it.

The function is called once for each combination of the parameters that it reads. That gives a decision tree.
"""

from collections.abc import Callable, Hashable, Iterator, Mapping, MutableMapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from .refusals import refusal

Config = dict[str, Any]
Values = Mapping[str, Sequence[Any]]

MOST_CALLS = 2_000_000
LONGEST_EXPRESSION = 90_000  # This leaves room below a problem file's limit.
MOST_CONDITIONS = 3  # With more results than this for one parameter, a list of them is shorter.


class WatchedConfig(MutableMapping[str, Any]):
    """A configuration of which only a part is chosen. Reading another parameter chooses its first value."""

    def __init__(self, values: Values, chosen: Config) -> None:
        self._values = values
        self._known = dict(chosen)
        self.newly_read: list[str] = []

    def __getitem__(self, name: str) -> Any:
        if name not in self._known:
            self._known[name] = self._values[name][0]
            self.newly_read.append(name)
        return self._known[name]

    def __setitem__(self, name: str, value: Any) -> None:
        self._known[name] = value

    def __delitem__(self, name: str) -> None:
        raise TypeError("only a whole configuration can lose a parameter")

    def __contains__(self, name: object) -> bool:
        return name in self._values or name in self._known

    def __iter__(self) -> Iterator[str]:
        return iter({**self._values, **self._known})

    def __len__(self) -> int:
        return len({**self._values, **self._known})

    def __repr__(self) -> str:
        return repr(dict(self))


class Branch(NamedTuple):
    """A node of a decision tree, with one child for each of the parameter's values."""

    parameter: str
    children: list[Any]


@dataclass(frozen=True)
class NoResult:
    """A leaf that no valid configuration may reach: one that is ruled out, or one where the function raised."""

    error: str | None = None


class Table:
    """A function's results, which must be hashable."""

    def __init__(
        self,
        what: str,
        function: Callable[[Any], Hashable],
        values: Values,
        is_ruled_out: Callable[[Config], bool] = lambda _: False,
    ) -> None:
        self._what = what
        self._function = function
        self._values = values
        self._is_ruled_out = is_ruled_out
        self._calls = 0
        self.results: dict[Any, None] = {}  # Each is there once, in the order in which they came.
        self.errors: dict[NoResult, Exception] = {}
        self._root = self._explore({})

    def _call(self, config: WatchedConfig) -> Any:
        try:
            return self._function(config)
        except (TypeError, AttributeError):
            # It may need a real dict. That is made by reading every parameter.
            return self._function(dict(config))

    def _leaf(self, config: WatchedConfig, chosen: Config) -> Any:
        self._calls += 1
        if self._calls > MOST_CALLS:
            raise refusal(
                f"{self._what} as a function whose result takes over {MOST_CALLS:,} calls to know",
                "give expressions as text, or several functions that each read a few parameters",
            )
        try:
            result = self._call(config)
        except Exception as error:
            self.errors.setdefault(leaf := NoResult(repr(error)), error)
            return leaf
        if self._is_ruled_out(chosen | {name: self._values[name][0] for name in config.newly_read}):
            return NoResult()
        self.results[result] = None
        return result

    def _explore(self, chosen: Config) -> Any:
        """Returns the tree for the configurations that agree with `chosen`. One call gives its first leaf."""
        config = WatchedConfig(self._values, chosen)
        node = self._leaf(config, chosen)
        path = list(config.newly_read)
        while path:
            name = path.pop()
            above = chosen | {each: self._values[each][0] for each in path}
            node = Branch(name, [node, *(self._explore(above | {name: value}) for value in self._values[name][1:])])
        return node

    def expression(self, value_of: Callable[[Any], Any] = lambda result: result, otherwise: Any = 1) -> str:
        """Returns an expression for `value_of` the result, which is `otherwise` where there is no result."""
        text = self._text(self._root, lambda leaf: otherwise if isinstance(leaf, NoResult) else value_of(leaf))
        if len(text) > LONGEST_EXPRESSION:
            raise refusal(
                f"{self._what} as a function with so many different results",
                "give an expression as text, or tune a part of the space at a time",
            )
        return text

    def constraints(self, admits: Callable[[Any], bool]) -> list[str]:
        """Returns expressions that all hold exactly where `admits` holds for the leaf."""
        return list(self._clauses(self._root, admits, ""))

    def _clauses(self, node: Any, admits: Callable[[Any], bool], elsewhere: str) -> Iterator[str]:
        """A tree that is too long for one expression becomes one for each branch, which holds `elsewhere` too."""
        text = self._text(node, admits)
        if len(text) > LONGEST_EXPRESSION:
            for value, child in zip(self._values[node.parameter], node.children):
                yield from self._clauses(child, admits, f"{elsewhere}{node.parameter} != {value!r} or ")
        elif text != "True":
            yield elsewhere + text

    def _text(self, node: Any, value_of: Callable[[Any], Any]) -> str:
        if not isinstance(node, Branch):
            return repr(value_of(node))
        values = self._values[node.parameter]
        texts = [self._text(child, value_of) for child in node.children]
        cases: dict[str, list[Any]] = {}
        for value, text in zip(values, texts):
            cases.setdefault(text, []).append(value)
        if len(cases) > 1 and texts == [repr(value) for value in values]:
            return node.parameter
        are_leaves = not any(isinstance(child, Branch) for child in node.children)
        if are_leaves and len(cases) > MOST_CONDITIONS and not any(isinstance(value, str) for value in values):
            return _looked_up(node.parameter, values, texts)
        return _decided(node.parameter, list(cases.items()))


def _looked_up(parameter: str, values: Sequence[float], texts: Sequence[str]) -> str:
    """Returns a list of the texts, indexed by the rank of the parameter's value."""
    in_order = ",".join(text for _, text in sorted(zip(values, texts)))
    return f"[{in_order}][len([_v for _v in {list(values)} if _v < {parameter}])]"


def _decided(parameter: str, cases: Sequence[tuple[str, list[Any]]]) -> str:
    """Returns conditions that halve the cases, so that many do not nest deeply."""
    if len(cases) == 1:
        return cases[0][0]
    first, second = cases[: len(cases) // 2], cases[len(cases) // 2 :]
    values = [value for _, each in first for value in each]
    return f"({_decided(parameter, first)} if {parameter} in {values} else {_decided(parameter, second)})"
