"""Tunes the layouts of a JAX function's arguments, results and inner values."""

from collections.abc import Callable, Collection
from typing import Any

import jax

from .._errors import BadInput
from .._program import Listener
from ._advice import Advice
from ._code import Edit
from ._jitted import Jitted
from ._layouts import Constraint, Layouts
from ._measuring import compiled_or_none, note_outcomes, winner_of
from ._race import Race
from ._request import Request
from ._shortlist import Shortlist, model_for

__all__ = ["Advice", "Constraint", "Edit", "Layouts", "tune"]


def tune(
    function: Callable[..., Any],
    *arguments: Any,
    device: str | None = None,
    keep: str | Collection[str] = (),
    rtol: float | None = None,
    atol: float | None = None,
    progress: bool | Listener | None = None,
) -> Advice:
    """Finds layouts that make a function faster than XLA's own, for arguments like these.

    A cost model shortlists candidates, which are verified and timed on the device that the arguments lie on. With a
    simulated `device`, such as "sim:tpu-v4", only its model is asked. `keep` names the arguments and results, or parts
    of them, whose layouts must stay.
    """
    jitted = Jitted(function, arguments)
    kept = [keep] if isinstance(keep, str) else list(keep)
    if device is None:
        return _measured(jitted, kept, rtol, atol, progress)
    if not isinstance(device, str) or not device.startswith("sim:"):
        raise BadInput('`device` is a simulated one, such as "sim:tpu-v4"; for a real one, put the arguments on it')
    return _modelled(jitted, kept, device)


def _modelled(jitted: Jitted, keep: Collection[str], model: str) -> Advice:
    default = Layouts(jitted, Request(), model_speedup=1.0)
    candidates = Shortlist(jitted, keep, model).by_model()
    # The model credits constraints with nothing, so only a measurement can recommend them.
    best = next((each for each in candidates if not each.constraints), default)
    return Advice(best, default, candidates, best.model_speedup, model)


def _measured(
    jitted: Jitted, keep: Collection[str], rtol: float | None, atol: float | None, progress: bool | Listener | None
) -> Advice:
    if any(isinstance(each, jax.ShapeDtypeStruct) for each in jitted.examples):
        raise BadInput(
            'a measurement needs arrays with contents; for shapes alone, give device="sim:tpu-v4" or another'
        )
    (device,) = jitted.sharding.device_set
    model = model_for(device)
    shortlist = Shortlist(jitted, keep, model)
    default = Layouts(jitted, Request(), model_speedup=1.0)
    baseline = default.function.lower(*jitted.stand_ins).compile()

    candidates = shortlist.by_model(baseline)
    if (own_choice := shortlist.by_xla(baseline)) not in [each.request for each in [default, *candidates]]:
        candidates.append(Layouts(jitted, own_choice))
    compilers_share = shortlist.compilers_share(baseline)

    # The simplest come first, as the first of those that tie is the winner.
    simplest_first = sorted(candidates, key=lambda each: each.request.changes)
    compiled = {each: program for each in simplest_first if (program := compiled_or_none(each, jitted))}
    if not compiled:
        return Advice(default, default, candidates, 1.0, model, device.device_kind, compilers_share=compilers_share)

    racers = [default, *compiled]
    race = Race(jitted, [baseline, *compiled.values()])
    result = race.run(rtol, atol, progress)
    note_outcomes(result, racers)
    best, speedup = winner_of(result, racers)
    return Advice(
        best, default, candidates, speedup, model, device.device_kind, result, race.comparable.share, compilers_share
    )
