"""A campaign on real devices, during which runners may call the script's functions."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._arguments import Workloads
from .._campaign import Options, run_campaign, store_flags
from .._errors import BadInput, TuningFailed
from .._problem import origin_flag
from .._program import logger, run
from .._results import Result
from ..adapter.memory import elements_of
from .cache import CacheFile
from .callbacks import Question, answering
from .fingerprints import fingerprint_of, unique_fingerprint
from .kernel import KernelProblem
from .objectives import Objective
from .observers import Metrics, Observers, Record
from .outputs import RELATIVE_TOLERANCE, OutputInspector
from .records import Trial, best_record, records_of, search_of
from .refusals import refusal
from .running import run_default
from .tables import Config


@dataclass(frozen=True)
class Judging:
    """What a script says is right, and what it says is best."""

    answer: Any
    atol: float
    verify: Callable[..., Any] | None
    allow: Sequence[str]
    observers: Observers
    metrics: Metrics
    objective: Objective
    iterations: int | None


def like_devices(device: str, parallel: int | bool) -> list[str]:
    """Returns the device and those of its model, which share one search. An integer limits their number."""
    devices = run(["devices"])["devices"]
    first = next((each for each in devices if each["id"] == device), None)
    if first is None:
        return [device]
    others = [
        each["id"]
        for each in devices
        if each is not first and (each["backend"], each["model"]) == (first["backend"], first["model"])
    ]
    return [device, *others][: None if parallel is True else parallel]


def _outputs_that_prove_nothing(workloads: Workloads, atol: float) -> list[str]:
    """Returns those whose answer is met by zeros, or by what they held before. The farm refuses such a check unless
    it is declared, but Kernel Tuner runs it."""
    found = []
    for name, answer in workloads.expected[0].items():
        expected = elements_of(answer)
        for what, contents in (("zeros", 0), ("its initial contents", elements_of(workloads.arrays[0][name]))):
            if np.allclose(contents, expected, RELATIVE_TOLERANCE, atol, equal_nan=True):
                logger.warning("the `answer` for %s is met by %s, so a kernel that does no work passes", name, what)
                found.append(name)
                break
    return found


class Measurement:
    def __init__(self, kernel: KernelProblem, judging: Judging, start: Config | None) -> None:
        self._kernel = kernel
        self._judging = judging
        self._built_in_objective = judging.objective.built_in(judging.metrics)
        self._inspector = OutputInspector(
            kernel.arguments, judging.answer, judging.atol, judging.verify, judging.observers.of_outputs
        )
        is_compared = judging.answer is not None and not self._inspector.shown
        self._workloads = kernel.workloads(kernel.arguments.expected(judging.answer) if is_compared else {})
        self._has_callbacks = bool(self._inspector.shown) or self._built_in_objective is None
        self._keys: dict[str, Any] = self._problem_keys() | {"default": start}

    def _problem_keys(self) -> dict[str, Any]:
        judging = self._judging
        keys: dict[str, Any] = {
            "verify": {
                "rtol": RELATIVE_TOLERANCE,
                "atol": judging.atol,
                "constant": _outputs_that_prove_nothing(self._workloads, judging.atol),
                "allow": judging.allow,
            },
        }
        if judging.iterations or judging.observers.measures_energy:
            keys["measure"] = {"samples": judging.iterations, "energy": judging.observers.measures_energy}
        if self._has_callbacks:
            verifies = self._inspector.verify is not None
            keys["callbacks"] = {"identity": self._identity(), "shown": self._inspector.shown, "verifies": verifies}
        if self._built_in_objective is None:
            keys["callbacks"]["score"] = "maximize" if judging.objective.higher_is_better else "minimize"
            # The winner by another objective must not answer those who ask for the fastest.
            keys["name"] = f"{self._kernel.name} by {judging.objective.name}"
        return keys

    def _identity(self) -> str:
        judging = self._judging
        if judging.observers.of_outputs:
            return unique_fingerprint()  # The store does not keep what they find, so they must see every trial.
        functions = [self._inspector.verify]
        data = [judging.answer, judging.atol] if self._inspector.verify else []
        if self._built_in_objective is None:
            functions += judging.metrics.given.values()
            data += [judging.objective, dict(judging.metrics.given)]
        return fingerprint_of([each for each in functions if callable(each)], data)

    def _record_of(self, trial: Trial) -> Record:
        record = trial["config"] | {"time": trial["time_ms"], "times": trial["samples_ms"]}
        record |= self._judging.observers.readings(trial) | self._inspector.observed(trial["config"])
        return self._judging.metrics.added_to(record)

    def _respond(self, question: Question, buffers: Mapping[str, bytes]) -> dict[str, Any]:
        if question["ask"] == "outputs":
            return self._inspector.reply_to(question["config"], buffers)
        trial = {**question, "samples_ms": question["samples_ms"] or [question["time_ms"]]}
        if "watts" in question["metrics"]:
            trial["energy_mj"] = question["metrics"]["watts"] * question["time_ms"]
        objective = self._judging.objective
        score = objective.value_in(self._record_of(trial))
        return {"score": score} if math.isfinite(score) else {"wrong": f"its {objective.name} is {score}"}

    def _tune(self, options: Options) -> Result:
        with answering(self._respond) as variables, self._kernel.written(self._workloads, self._keys) as path:
            return run_campaign(path, options, [], [origin_flag()], variables)

    def _passes_now(self, config: Config, options: Options) -> bool:
        """A stored winner is shown to `verify` once more, as that may depend on more than its fingerprint covers."""
        if self._inspector.verify is None or self._inspector.has_seen(config):
            return True
        devices = options["device"]
        flags = [f"--device={devices if isinstance(devices, str) else devices[0]}"]
        flags += store_flags({"data_dir": options.get("data_dir")})
        try:
            run_default(self._kernel, self._workloads, self._keys | {"default": config}, self._respond, flags)
        except TuningFailed:
            return False
        return True

    def _has_other_scores(self, result: Result) -> bool:
        """A metric may depend on more than its fingerprint covers, so stored scores are worked out again."""
        if self._built_in_objective is not None:
            return False
        scored = [trial for trial in search_of(result)["trials"] if "score" in trial.get("metrics", ())]
        value_in = self._judging.objective.value_in
        return any(
            not math.isclose(value_in(self._record_of(trial)), trial["metrics"]["score"], rel_tol=1e-3)
            for trial in scored
        )

    def run(
        self, given: Options, parameters: Mapping[str, list[Any]], cache: CacheFile | None
    ) -> tuple[list[Record], dict[str, Any]]:
        if self._has_callbacks and given.get("coordinator"):
            raise refusal(
                "`verify`, observers of outputs, `Tunable` outputs or a metric as `objective` on a lab",
                "they run in this process; leave out `coordinator`, or give `answer` and tune for time or energy",
            )
        is_verified = bool(self._workloads.expected[0]) or self._inspector.verify is not None
        options: Options = {"no_verify": not is_verified, "objective": self._built_in_objective or "time"}
        options["fresh"] = cache is None or cache.is_new
        options |= given
        if cache and cache.is_new:
            cache.write()  # An interrupted call then carries on.
        self._inspector.warn_if_idleness_passes({name: values[0] for name, values in parameters.items()})

        result = self._tune(options)
        records, best = self._results_of(result)
        is_outdated = not options["fresh"] and self._has_other_scores(result)
        if is_outdated or not self._passes_now({name: best[name] for name in parameters}, options):
            result = self._tune(options | {"fresh": True})
            records, best = self._results_of(result)
        device = result.best.details["device"]
        if cache:
            cache.add(records, device["model"], self._judging.objective.name)
        environment = {"device_name": device["model"], "driver_version": device["driver"], "campaign": result.campaign}
        return records, environment | {"iterations": self._judging.iterations, "best_config": best}

    def _results_of(self, result: Result) -> tuple[list[Record], Record]:
        records = records_of(result, self._record_of)
        if all("__error__" in record for record in records):
            raise TuningFailed(f"no configuration passed; the first: {records[0]['evidence']}", result.trials)
        return records, best_record(result, records, self._judging.objective)


def checked_iterations(iterations: Any) -> int | None:
    if iterations is not None and not (isinstance(iterations, int | np.integer) and 1 <= iterations <= 10_000):
        raise BadInput(f"`iterations` is a whole number from 1 to 10000, not {iterations!r}")
    return None if iterations is None else int(iterations)
