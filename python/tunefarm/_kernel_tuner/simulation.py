"""`simulation_mode`: a search of the farm's on a replay of the cache."""

import bisect
import itertools
import json
import math
from collections.abc import Callable, Mapping
from typing import Any

from .._campaign import Options, run_campaign
from .._errors import BadInput
from .._problem import problem_file
from .._program import logger
from .cache import CacheFile
from .objectives import Objective
from .observers import Metrics, Record
from .records import best_record, error_named, search_of, with_timings
from .space import Space
from .strategies import Search

ERROR_NAMES = ("ErrorConfig", "InvalidConfig", "CompilationFailedConfig", "RuntimeFailedConfig")
RECORDING = "recording.json"


def _error_in(entry: Mapping[str, Any]) -> str | None:
    """Older caches have it in place of the objective's value."""
    named = next((value for value in entry.values() if isinstance(value, str) and value in ERROR_NAMES), None)
    return named or ("ErrorConfig" if "__error__" in entry else None)


def _milliseconds_of(record: Record) -> float:
    return float(record["compile_time"] + record["verification_time"] + record["benchmark_time"])


def restriction_to_entries(cache: CacheFile) -> Callable[[Mapping[str, Any]], bool]:
    """Returns a restriction to the cache's good entries. It reads no more parameters than it takes to refuse."""
    names = cache.document["tune_params_keys"]
    good = [entry for entry in cache.document["cache"].values() if _error_in(entry) is None]
    beginnings = {tuple(entry[name] for name in names[:length]) for entry in good for length in range(len(names) + 1)}

    def is_recorded(config: Mapping[str, Any]) -> bool:
        return all(each in beginnings for each in itertools.accumulate((config[name],) for name in names))

    return is_recorded


class Simulation:
    def __init__(self, cache: CacheFile, space: Space, metrics: Metrics, objective: Objective) -> None:
        self._cache = cache
        self._space = space
        self._objective = objective
        self._records: dict[str, Record] = {}
        for key, entry in cache.document["cache"].items():
            record = with_timings(dict(entry))
            error = _error_in(entry)
            self._records[key] = record | {"__error__": error_named(error)} if error else metrics.added_to(record)

    def _costs(self) -> dict[str, float]:
        """Returns a time for each good entry, as a replay ranks by those. Ranks stand for values that are no times."""
        good = {key: record for key, record in self._records.items() if "__error__" not in record}
        values = {key: value for key in good if math.isfinite(value := self._objective.value_in(good[key]))}
        if all(1e-15 < value < 1e15 for value in values.values()):
            return {key: 1 / value if self._objective.higher_is_better else value for key, value in values.items()}
        in_order = sorted(values, key=values.__getitem__, reverse=self._objective.higher_is_better)
        return {key: rank for rank, key in enumerate(in_order, 1)}

    def _recording(self) -> bytes:
        costs = self._costs()
        entries = {
            key: {name: record[name] for name in (*self._space.values, "compile_time") if name in record}
            | {"time": costs.get(key, "RuntimeFailedConfig")}
            for key, record in self._records.items()
        }
        header = {"device_name": "simulation", "tune_params_keys": list(self._space.values)}
        return json.dumps(header | {"cache": entries}).encode()

    def _record_of(self, config: Mapping[str, Any]) -> Record:
        lacking = {"__error__": error_named("InvalidConfig"), "evidence": "the cache lacks it"}
        return with_timings({**config, **self._records.get(self._cache.key_of(config), lacking)})

    def _replay(self, start: Mapping[str, Any] | None, options: Options) -> tuple[list[Record], Record]:
        """Its store is its own, so that it neither learns from real results nor adds to them."""
        problem, files = self._space.without_kernel()
        with problem_file(problem | {"default": start}, files | {RECORDING: self._recording()}) as path:
            own: Options = {"device": f"replay:{path.parent / RECORDING}", "data_dir": path.parent / "store"}
            result = run_campaign(path, own | options, [])
        records = [self._record_of(trial["config"]) for trial in search_of(result)["trials"]]
        return records, best_record(result, records, self._objective)

    def run(self, search: Search, others: Options) -> tuple[list[Record], dict[str, Any]]:
        options = search.options | others
        # As in Kernel Tuner, a limit is on the time that the recorded trials took.
        limit_s = options.pop("time", None)
        if isinstance(limit_s, str):
            raise BadInput("a simulation's time limit is a number of seconds")
        records, best = self._replay(search.start, options)
        if limit_s is not None:
            begun = bisect.bisect_left(list(itertools.accumulate(map(_milliseconds_of, records))), 1000 * limit_s) + 1
            if begun < len(records):
                records, best = self._replay(search.start, options | {"budget": begun})

        if lacking := sum(self._cache.key_of(record) not in self._records for record in records):
            logger.warning("%s lacks %d of the configurations that were tried", self._cache.path, lacking)
        return records, {
            "device_name": self._cache.document.get("device_name", "Simulation"),
            "simulation": True,
            "simulated_time": sum(map(_milliseconds_of, records)),
            "best_config": best,
        }
