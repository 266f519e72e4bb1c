"""A result in the shapes that Kernel Tuner's scripts and helpers read."""

import importlib
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime, timezone
from typing import Any

from .._program import logger
from .._results import Result
from .objectives import Objective
from .observers import Record

Trial = Mapping[str, Any]

ERRORS = {"compile_error": "CompilationFailedConfig", "over_limits": "CompilationFailedConfig"}
TIMINGS = ("compile_time", "benchmark_time", "verification_time", "strategy_time", "framework_time")


def error_named(name: str) -> str:
    """Returns text that is also of Kernel Tuner's class of that name, where that is installed: its helpers insist."""
    try:
        return getattr(importlib.import_module("kernel_tuner.util"), name)(name)  # type: ignore[no-any-return]
    except (ImportError, AttributeError):
        return name


def with_timings(record: Record) -> Record:
    """Adds the keys that every record has. A time that is not measured apart is 0."""
    for name in TIMINGS:
        record.setdefault(name, 0.0)
    record.setdefault("timestamp", str(datetime.now(timezone.utc)))
    return record


def search_of(result: Result) -> Mapping[str, Any]:
    """Returns the results of the winner's device class."""
    searches: list[Mapping[str, Any]] = result.details["results"]
    return next(each for each in searches if each["best"])


def records_of(result: Result, measured: Callable[[Trial], Record]) -> list[Record]:
    """`measured` makes the record of a trial that passed. A finalist has its time and energy from the race."""
    search = search_of(result)
    records = []
    for trial in search["trials"]:
        if trial["status"] == "ok":
            record = measured(_as_raced(trial, search["finalists"]))
        else:
            record = trial["config"] | {"__error__": error_named(ERRORS.get(trial["status"], "RuntimeFailedConfig"))}
            record |= {"status": trial["status"], "evidence": trial["evidence"]}
        record |= {"compile_time": trial["compile_ms"], "benchmark_time": sum(trial.get("samples_ms", ()))}
        records.append(with_timings(record))
    if wrong := [record for record in records if record.get("status") == "wrong_result"]:
        logger.warning(
            "%d of %d trials gave wrong results; the first: %s", len(wrong), len(records), wrong[0]["evidence"]
        )
    return records


def _as_raced(trial: Trial, finalists: Sequence[Trial]) -> Trial:
    raced = next((each for each in finalists if each["config"] == trial["config"]), trial)
    figures = {"time_ms": raced["time_ms"]}
    if "energy_mj" in trial:
        # Where the race has measured no energy, the trial's power holds for the race's time.
        figures["energy_mj"] = raced.get("energy_mj", trial["energy_mj"] * raced["time_ms"] / trial["time_ms"])
    return {**trial, **figures}


def best_record(result: Result, records: Sequence[Record], objective: Objective) -> Record:
    """A script expects one of its own results, though a stored profile from another space may have won the race."""
    passed = [record for record in records if "__error__" not in record]
    search = search_of(result)
    for finalist in (search["best"], *search["finalists"]):
        for record in passed:
            if finalist["config"].items() <= record.items():
                return record
    ranking = objective if objective.name in passed[0] else Objective("time", False)
    return min(passed, key=ranking.cost_in)


def totals_of(records: Sequence[Record]) -> dict[str, float]:
    return {f"total_{name}": sum(record[name] for record in records) for name in TIMINGS}


def summary_of(records: Sequence[Record], winners: Sequence[Record], keys: Sequence[str], with_failures: bool) -> str:
    def line(record: Record) -> str:
        shown = {key: record[key] for key in (*keys, "status", "evidence") if key in record}
        return ", ".join(
            f"{key}={value:.4g}{'ms' * (key == 'time')}" if isinstance(value, float) else f"{key}={value}"
            for key, value in shown.items()
        )

    lines = [line(record) for record in records if with_failures or "__error__" not in record]
    return "\n".join([*lines, "best performing configuration:", *map(line, winners)])
