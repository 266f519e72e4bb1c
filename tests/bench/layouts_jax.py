"""What tunefarm.jax gains on JAX's default device, timed again by a loop that shares nothing with the farm."""

import statistics
import sys
import time

import jax
import numpy as np
from harness import Verdicts
from jax_programs import PROGRAMS, WITH_AWKWARD_ARGUMENTS, filled

import tunefarm.jax
from tunefarm.jax._jitted import Jitted
from tunefarm.jax._race import Race

TURNS = 60
RACES_OF_EQUALS = 20


def speedup_in_turns(default, tuned) -> float:
    """Each side is a function and its arguments. A first call in each turn warms the caches."""
    ratios = []
    for _ in range(TURNS):
        seconds = []
        for function, arguments in (default, tuned):
            jax.block_until_ready(function(*arguments))
            start = time.perf_counter()
            jax.block_until_ready(function(*arguments))
            seconds.append(time.perf_counter() - start)
        ratios.append(seconds[0] / seconds[1])
    return statistics.median(ratios)


def tuned_side(function, arguments, best):
    """Uses the code to paste, unless that would have to edit the function's source."""
    if best.constraints:
        return best.function, best.place(*arguments)
    pasted = {}
    exec(best.code, pasted)
    tuned, in_formats = pasted["with_layouts"](function, *arguments)
    return tuned, jax.device_put(tuple(arguments), in_formats)


def agree(one, other) -> bool:
    pairs = [[np.asarray(each, np.float64) for each in pair] for pair in zip(*map(jax.tree.leaves, (one, other)))]
    return all(np.allclose(a, b, rtol=2e-2, atol=2e-2 * np.abs(b).mean()) for a, b in pairs)


def tune_programs(verdicts: Verdicts) -> None:
    confirmed = []
    for program in [*WITH_AWKWARD_ARGUMENTS, *PROGRAMS]:
        function, shapes = program()
        arguments = filled(shapes)
        start = time.perf_counter()
        advice = tunefarm.jax.tune(function, *arguments)
        took = f"{len(advice.candidates)} candidates in {time.perf_counter() - start:.0f} s"
        if advice.best is advice.default:
            print(f"        {program.__name__}: the default stays; {took}", flush=True)
            continue
        default, tuned = (jax.jit(function), arguments), tuned_side(function, arguments, advice.best)
        speedup = speedup_in_turns(default, tuned)
        confirmed.append(speedup)
        text = f"{program.__name__}: claims {advice.speedup:.2f}x, timed again {speedup:.2f}x; {took}; {advice.best!r}"
        verdicts.add(speedup > 1 and agree(tuned[0](*tuned[1]), default[0](*default[1])), text)
    best = max(confirmed, default=1)
    verdicts.add(best >= 1.2, f"the largest gain is {best:.2f}x (at least 1.2x)")


def race_equals(verdicts: Verdicts) -> None:
    function, shapes = WITH_AWKWARD_ARGUMENTS[0]()
    jitted = Jitted(function, filled(shapes))
    claims = 0
    for _ in range(RACES_OF_EQUALS):
        copies = [jax.jit(lambda *each: function(*each)).lower(*shapes).compile() for _ in range(4)]
        claims += Race(jitted, copies).run(None, None, False).details["results"][0]["beats_default"]
    verdicts.add(claims == 0, f"{claims} of {RACES_OF_EQUALS} races between four equal programs claim a gain (none)")


def main() -> int:
    print(f"JAX {jax.__version__} on {jax.devices()[0].device_kind}")
    verdicts = Verdicts()
    tune_programs(verdicts)
    race_equals(verdicts)
    return verdicts.exit_code


if __name__ == "__main__":
    sys.exit(main())
