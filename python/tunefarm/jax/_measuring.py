"""Compiling a shortlist for a real device, and reading the farm's verdict on it."""

from collections.abc import Mapping, Sequence
from typing import Any

import jax

from .._results import Result
from ._jitted import Jitted
from ._layouts import Layouts
from ._race import DEFAULT
from ._request import Order
from ._shortlist import orders_in


def _has_orders(formats: Any, orders: Mapping[int, Order]) -> bool:
    found = orders_in(formats)
    return all(found[place] == order for place, order in orders.items())


def compiled_or_none(candidate: Layouts, jitted: Jitted) -> Any:
    """Returns None for a candidate that XLA refuses or does not follow, and notes that as its failure."""
    try:
        compiled = candidate.function.lower(*jitted.stand_ins).compile()
    except (ValueError, jax.errors.JaxRuntimeError) as error:
        candidate.failure = f"compile_error: {error}"
        return None
    request = candidate.request
    if _has_orders(compiled.input_formats, request.arguments) and _has_orders(compiled.output_formats, request.results):
        return compiled
    candidate.failure = "compile_error: XLA compiled it with other layouts than were asked for"
    return None


def note_outcomes(race: Result, racers: Sequence[Layouts]) -> None:
    """A finalist gets its time in the race, and any other candidate that of its trial."""
    search = race.details["results"][0]
    for outcome in [*search["trials"], *search["finalists"]]:
        racer = racers[outcome["config"]["candidate"]]
        racer.time_ms = outcome["time_ms"]
        if outcome.get("status", "ok") != "ok":
            racer.failure = f"{outcome['status']}: {outcome['evidence']}"


def winner_of(race: Result, racers: Sequence[Layouts]) -> tuple[Layouts, float]:
    """Returns the winner and its speed-up. The default stays wherever the farm could not tell the two apart."""
    search = race.details["results"][0]
    if not (search["beats_default"] and search["verified"]):
        return racers[DEFAULT], 1.0
    return racers[search["best"]["config"]["candidate"]], search["best"]["speedup"]
