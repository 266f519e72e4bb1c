"""One choice of layouts, in the forms that JAX accepts."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import jax
from jax.experimental.layout import Format, Layout, with_layout_constraint

from ._code import Edit, code_for, edits_for, expression_at
from ._jitted import Jitted, Leaf
from ._request import Order, Request
from ._sites import with_sites_wrapped


@dataclass(frozen=True)
class Constraint:
    """The layout that an expression of the user's source is to have."""

    file: str
    line: int
    expression: str
    layout: Any


class Layouts:
    """Formats for a function's arguments and results, and constraints on its inner values."""

    def __init__(self, jitted: Jitted, request: Request, model_speedup: float | None = None) -> None:
        self._jitted = jitted
        self.request = request
        self.model_speedup = model_speedup
        # A device's verdict fills these in.
        self.time_ms: float | None = None
        self.failure: str | None = None

        self.in_formats = jitted.argument_tree.unflatten(self._formats_of(jitted.arguments, request.arguments))
        self.out_formats = jitted.result_tree.unflatten(self._formats_of(jitted.results, request.results))
        self.constraints = [
            Constraint(site.file, site.line, expression_at(site), Layout(order))
            for site, order in request.constraints.items()
        ]
        self.edits: list[Edit] = edits_for(request.constraints)
        self.code = code_for(jitted, request)

        wrappers = {
            site: functools.partial(with_layout_constraint, layouts=Layout(order))
            for site, order in request.constraints.items()
        }
        constrained = with_sites_wrapped(jitted, wrappers) if wrappers else jitted.function
        self.function = jitted.jit(constrained, in_shardings=self.in_formats, out_shardings=self.out_formats)

    def _formats_of(self, leaves: Sequence[Leaf], orders: Mapping[int, Order]) -> list[Any]:
        layouts = [Layout(orders[place]) if place in orders else None for place in range(len(leaves))]
        return [Format(layout, self._jitted.sharding) for layout in layouts]

    def place(self, *arguments: Any) -> tuple[Any, ...]:
        """Returns the arguments, moved into their formats."""
        moved = jax.device_put(self._jitted.dynamic_among(arguments), self.in_formats)
        return self._jitted.with_dynamic(arguments, moved)

    def __repr__(self) -> str:
        changes = [
            *(f"{self._jitted.arguments[place].name} {order}" for place, order in self.request.arguments.items()),
            *(f"{self._jitted.results[place].name} {order}" for place, order in self.request.results.items()),
            *(f"`{each.expression}` in line {each.line} {each.layout.major_to_minor}" for each in self.constraints),
        ]
        return "; ".join(changes) or "XLA's defaults"
