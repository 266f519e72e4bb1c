"""Has the farm verify and race compiled candidates, on the device that the examples lie on."""

import contextlib
import os
import tempfile
from collections.abc import Iterator, Sequence
from time import perf_counter
from typing import Any

import jax
from jax.experimental.layout import Format

from .._arguments import Output
from .._errors import BadInput
from .._program import Listener
from .._results import Result
from .._tuning import tune_function
from ..adapter.memory import Array
from ._jitted import Jitted
from ._relay import relayed
from ._values import NO_NUMBER, Comparable, tolerance_for, varied

SAMPLES = 3  # The farm takes as many from one request for a whole trial.
DEFAULT = 0  # the place among the candidates of the function as XLA compiles it


@contextlib.contextmanager
def _scratch_store() -> Iterator[str]:
    """Yields a data folder for one campaign. No later one could reach this process, so a shared store is left alone."""
    shared = os.environ.pop("TUNEFARM_REDIS", None)
    try:
        with tempfile.TemporaryDirectory(prefix="tunefarm-") as data_dir:
            yield data_dir
    finally:
        if shared is not None:
            os.environ["TUNEFARM_REDIS"] = shared


class Race:
    """`compiled` has the candidates, after the default. Of those that tie, the farm prefers an earlier one."""

    def __init__(self, jitted: Jitted, compiled: Sequence[Any]) -> None:
        self._jitted = jitted
        self._compiled = compiled
        examples = jax.device_put(jitted.examples, jitted.sharding)
        self._inputs = [examples, varied(examples)]
        self.comparable = Comparable(jitted.results)

    def _placed(self, candidate: int, inputs: int) -> Any:
        """Returns new copies in the candidate's layouts, so that none is lucky with its addresses every time."""
        compiled_formats = jax.tree.leaves(self._compiled[candidate].input_formats)
        formats = [
            Format(each.layout if leaf.has_a_choice else None, self._jitted.sharding)
            for leaf, each in zip(self._jitted.arguments, compiled_formats)
        ]
        arrays = jax.device_put([each.copy() for each in self._inputs[inputs]], formats)
        return self._jitted.argument_tree.unflatten(jax.block_until_ready(arrays))

    def _run(self, candidate: int, inputs: int) -> tuple[list[float], dict[str, Array]]:
        """Answers one request of the farm. The first call warms up, and moving the arguments is not timed."""
        times_ms: list[float] = []
        for _ in range(1 + SAMPLES):
            if not times_ms or "donate_argnums" in self._jitted.options:
                arguments = self._placed(candidate, inputs)
            results = None  # The last call's memory is given back before the clock starts.
            start = perf_counter()
            results = jax.block_until_ready(self._compiled[candidate](*arguments))
            times_ms.append(1000 * (perf_counter() - start))
        return times_ms[1:], self.comparable(results)

    def run(self, rtol: float | None, atol: float | None, progress: bool | Listener | None) -> Result:
        """The farm knows the two sets of inputs as two sizes: it times the examples, and checks finalists on both."""
        expected = [self._run(DEFAULT, inputs)[1] for inputs in range(len(self._inputs))]
        if all((array == NO_NUMBER).all() for array in expected[0].values()):
            raise BadInput("for these arguments the function returns no numbers, so nothing could be verified")
        outputs = {name: Output(array.shape, array.dtype) for name, array in expected[0].items()}
        options: Any = {} if progress is None else {"progress": progress}
        with relayed(self._run) as call, _scratch_store() as data_dir:
            return tune_function(
                call,
                name="layouts",
                parameters={"candidate": range(len(self._compiled))},
                default={"candidate": DEFAULT},
                sizes={"inputs": 0},
                verify_sizes=[{"inputs": 1}],
                arguments=lambda: outputs,
                reference=lambda inputs: expected[inputs],
                constant=[name for name in outputs if not all(each[name].any() for each in expected)],
                rtol=tolerance_for([*self._jitted.arguments, *self._jitted.results]) if rtol is None else rtol,
                atol=atol,
                strategy="exhaustive",
                timeout="1h",  # A run in this process cannot be stopped in any case.
                data_dir=data_dir,
                **options,
            )
