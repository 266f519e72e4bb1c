"""A result in the shapes that Kernel Tuner's scripts read."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from ._campaign import PathLike
from ._errors import BadInput
from ._problem import plain
from ._program import logger
from ._results import Result

Record = dict[str, Any]
ERRORS = {"compile_error": "CompilationFailedConfig", "over_limits": "CompilationFailedConfig"}


def results_of(result: Result, metrics: Mapping[str, Callable[[Record], Any]]) -> list[Record]:
    """Those of the winner's device class. A finalist has its time from the race."""
    search = next(each for each in result.details["results"] if each["best"])
    records = []
    for trial in search["trials"]:
        record: Record = dict(trial["config"])
        if trial["status"] == "ok":
            raced = next((each for each in search["finalists"] if each["config"] == trial["config"]), trial)
            record |= {"time": raced["time_ms"], "times": trial["samples_ms"]}
            for name, metric in metrics.items():
                record[name] = metric(record)
        else:
            record |= {"__error__": ERRORS.get(trial["status"], "RuntimeFailedConfig")}
            record |= {"status": trial["status"], "evidence": trial["evidence"]}
        record["compile_time"] = trial["compile_ms"]
        record["benchmark_time"] = sum(trial.get("samples_ms", ()))
        record["timestamp"] = str(datetime.now(timezone.utc))
        records.append(record)
    if wrong := [record for record in records if record.get("status") == "wrong_result"]:
        logger.warning("%d configurations gave wrong results; the first: %s", len(wrong), wrong[0]["evidence"])
    return records


def _best_record(result: Result, results: list[Record]) -> Record:
    """A script expects one of its own results, though a stored profile from another space may have won the race."""
    search = next(each for each in result.details["results"] if each["best"])
    for finalist in search["finalists"]:
        for record in results:
            if finalist["config"].items() <= record.items():
                return record
    return min((record for record in results if "time" in record), key=lambda record: float(record["time"]))


def environment_of(result: Result, results: list[Record], compiler_options: Sequence[str] | None) -> dict[str, Any]:
    device = result.best.details["device"]
    return {
        "device_name": device["model"],
        "driver_version": device["driver"],
        "compiler_options": compiler_options,
        "best_config": _best_record(result, results),
        "total_compile_time": sum(record["compile_time"] for record in results),
        "total_benchmark_time": sum(record["benchmark_time"] for record in results),
        "campaign": result.campaign,
    }


def summary_of(results: list[Record], winner: Record, keys: Sequence[str], with_failures: bool) -> str:
    def line(record: Record) -> str:
        shown = {key: record[key] for key in (*keys, "status", "evidence") if key in record}
        return ", ".join(
            f"{key}={value:.4g}{'ms' * (key == 'time')}" if isinstance(value, float) else f"{key}={value}"
            for key, value in shown.items()
        )

    lines = [line(record) for record in results if with_failures or "__error__" not in record]
    return "\n".join([*lines, "best performing configuration:", line(winner)])


class CacheFile:
    """A cache of Kernel Tuner's. It is checked before anything is tuned, and keeps the entries that it has."""

    def __init__(self, path: PathLike, kernel: str, problem_size: Any, parameters: dict[str, Any]) -> None:
        self._path = Path(path if os.fspath(path).endswith(".json") else f"{os.fspath(path)}.json")
        identity = {"kernel_name": kernel, "problem_size": plain(problem_size), "tune_params_keys": list(parameters)}
        self.is_new = not self._path.exists()
        self._document = self._read()
        for key, wanted in identity.items():
            found = self._document.setdefault(key, wanted)
            if found != wanted and [found] != wanted and found != [wanted]:
                raise BadInput(f"{self._path}: its {key} is {found!r}, not {wanted!r}; name another cache")
        values = self._document.setdefault("tune_params", {})
        for name, listed in parameters.items():
            values[name] = list(dict.fromkeys([*values.get(name, ()), *listed]))
        if self.is_new:
            self._write()  # so that an interrupted call carries on

    def _read(self) -> dict[str, Any]:
        if not self._path.parent.is_dir():
            raise BadInput(f"{self._path}: there is no such folder")
        text = self._path.read_text(encoding="utf-8-sig").strip() if self._path.exists() else ""
        # Kernel Tuner leaves the last two braces off while it runs.
        if text.endswith((",", "{")):
            text = text.removesuffix(",") + "}}"
        try:
            document = json.loads(text or '{"cache": {}}')
        except json.JSONDecodeError as error:
            raise BadInput(f"{self._path}:{error.lineno}: it is no Kernel Tuner cache: {error.msg}") from error
        if not isinstance(document, dict) or not isinstance(document.get("cache"), dict):
            raise BadInput(f'{self._path}: it is no Kernel Tuner cache, as it has no "cache"')
        return document

    def add(self, results: list[Record], device: str) -> None:
        document = self._document
        if not document.setdefault("device_name", device).endswith(device):
            logger.warning("%s is of %s, so it is left as it is", self._path, document["device_name"])
            return
        document.setdefault("objective", "time")
        entries = document["cache"]
        for record in results:
            entries[",".join(str(record[name]) for name in document["tune_params_keys"])] = plain(record)
        self._write()

    def _write(self) -> None:
        """Kernel Tuner appends to the file, so the entries come last."""
        document = self._document
        document["cache"] = document.pop("cache")
        draft = self._path.with_name(self._path.name + ".part")
        draft.write_text(json.dumps(document, indent=""), encoding="utf-8")
        draft.replace(self._path)
