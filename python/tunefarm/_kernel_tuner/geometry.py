"""`problem_size`, `grid_div_*` and `block_size_names`, as the work-groups of a launch."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from .._errors import BadInput
from .space import Space, function_of_text

AXES = "xyz"
USUAL_NAMES = tuple(f"block_size_{axis}" for axis in AXES)
USUAL_BLOCK = (256, 1, 1)


def _sides_of(problem_size: Any) -> list[Any]:
    sides = list(problem_size) if isinstance(problem_size, list | tuple | np.ndarray) else [problem_size]
    if not 1 <= len(sides) <= len(AXES):
        raise BadInput(f"`problem_size` has 1 to 3 dimensions, not {len(sides)}")
    return sides


def _evaluated_sides(problem_size: Any, config: Mapping[str, Any]) -> tuple[int, ...]:
    sides = [*_sides_of(problem_size), 1, 1][: len(AXES)]
    return tuple(
        int(function_of_text("`problem_size`", each)(config) if isinstance(each, str) else each) for each in sides
    )


def _side_expressions(space: Space, problem_size: Any) -> list[str]:
    """Returns one for each axis. A side that is an integer becomes one of the space's sizes."""
    if callable(problem_size):
        table = space.table("`problem_size`", lambda config: _evaluated_sides(problem_size(config), config))
        return [table.expression(lambda sides: sides[axis]) for axis in range(len(AXES))]
    expressions = []
    for axis, side in zip(AXES, _sides_of(problem_size)):
        if isinstance(side, int | np.integer):
            space.sizes[f"problem_{axis}"] = int(side)
            side = f"problem_{axis}"
        expressions.append(space.number("`problem_size`", side))
    return [*expressions, "int(1)", "int(1)"][: len(AXES)]


def _flattened(divisors: Any) -> list[Any]:
    if isinstance(divisors, str) or not isinstance(divisors, Iterable):
        return [divisors]
    return [each for part in divisors for each in _flattened(part)]


def _groups_along(space: Space, axis: str, side: str, divisors: Any) -> str:
    terms = _flattened(divisors)
    divisor = " * ".join(space.number(f"`grid_div_{axis}`", each) for each in terms) or "1"
    # Only a function's result may be a fraction.
    return f"int(-(-{side} // ({divisor})))" if any(map(callable, terms)) else f"ceil_div({side}, {divisor})"


def _block_names(given: Sequence[str] | None, parameters: Iterable[str]) -> list[str]:
    """Without names, the usual ones are taken in any case of letters."""
    if isinstance(given, str) or len(given or ()) > len(AXES):
        raise BadInput("`block_size_names` is a list of up to 3 names")
    by_lower_case = {name.lower(): name for name in sorted(parameters)}
    usual = USUAL_NAMES if given else [by_lower_case.get(name, name) for name in USUAL_NAMES]
    return [*(given or ()), *usual[len(given or ()) :]]


class Geometry:
    """The expressions of a launch, and the macros by which Kernel Tuner tells them to a kernel."""

    def __init__(
        self, space: Space, problem_size: Any, grid_divisors: Sequence[Any], block_size_names: Sequence[str] | None
    ) -> None:
        self.local: list[str | int] = []
        self.groups: list[str] = []
        self.macros: dict[str, str | int] = {}
        blocks = _block_names(block_size_names, space.values)
        sides = _side_expressions(space, problem_size)
        for axis, side, block, usual, divisors in zip(AXES, sides, blocks, USUAL_BLOCK, grid_divisors):
            is_tuned = block in space.values
            if divisors is None:
                divisors = block if is_tuned else 1
            self.local.append(block if is_tuned else usual)
            self.groups.append(_groups_along(space, axis, side, divisors))
            self.macros |= {f"grid_size_{axis}": self.groups[-1], block: usual}
