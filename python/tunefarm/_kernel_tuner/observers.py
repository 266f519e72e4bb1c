"""`observers` and `metrics`: what a record says beside its time."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from .._errors import BadInput
from .refusals import refusal
from .space import function_of_text

Record = dict[str, Any]

CONDITIONS = {"temperature": "temperature_c", "core_freq": "clock_mhz", "mem_freq": "memory_clock_mhz"}
NEED_ENERGY = ("nvml_energy", "nvml_power")


def _is_a(observer: Any, class_name: str) -> bool:
    """Asks by name, so that Kernel Tuner need not be imported. A subclass may do more, and so does not count."""
    return type(observer).__name__ == class_name


class Observers:
    """Observers of registers and of NVML only name what the farm records. Those of outputs are called."""

    def __init__(self, given: Iterable[Any], device: int | str, language: str) -> None:
        self.of_outputs: list[Any] = []
        self._wanted: list[str] = []
        for each in given:
            made_for = {"device": device, "platform": 0, "compiler": None, "lang": language.upper()}
            self._add(each(made_for) if callable(each) and not hasattr(each, "get_results") else each, language)
        self.measures_energy = any(name in NEED_ENERGY for name in self._wanted)

    def _add(self, observer: Any, language: str) -> None:
        name = type(observer).__name__
        if hasattr(observer, "process_output"):
            self.of_outputs.append(observer)
        elif not _is_a(observer, "RegisterObserver") and not _is_a(observer, "NVMLObserver"):
            raise refusal(
                f"the observer {name}",
                "kernels run in other processes. There are NVMLObserver, RegisterObserver and observers of outputs, "
                "such as AccuracyObserver; `tunefarm reproduce` writes a program for a profiler",
            )
        elif language != "cuda":
            raise refusal(f"{name} for OpenCL", "registers, energy and clocks are read for CUDA kernels")
        elif _is_a(observer, "RegisterObserver"):
            self._wanted.append("num_regs")
        else:
            self._add_nvml(observer)

    def _add_nvml(self, observer: Any) -> None:
        of_power = getattr(getattr(observer, "continuous_observer", None), "observables", ())
        for name in (*observer.observables, *of_power, *["save_all"] * observer.save_all):
            if name not in CONDITIONS and name not in NEED_ENERGY:
                raise refusal(f"NVMLObserver's {name!r}", f"give some of {', '.join([*NEED_ENERGY, *CONDITIONS])}")
            self._wanted.append(name)

    def readings(self, trial: Mapping[str, Any]) -> Record:
        """Returns what they ask for, in Kernel Tuner's units, from a trial as the farm describes it."""
        conditions = trial.get("conditions", {})
        known = {name: conditions[ours] for name, ours in CONDITIONS.items() if ours in conditions}
        if "registers" in trial["resources"]:
            known["num_regs"] = trial["resources"]["registers"]
        if "energy_mj" in trial:
            known |= {"nvml_energy": trial["energy_mj"] / 1000, "nvml_power": trial["energy_mj"] / trial["time_ms"]}
        for name in self._wanted:
            if name not in known:
                raise BadInput(f"`observers` ask for {name!r}, which this device does not tell")
        return {name: known[name] for name in self._wanted}


class Metrics:
    """Functions or text, each of which sees the record with the metrics before it."""

    def __init__(self, given: Mapping[str, Any] | None) -> None:
        self.given = {} if given is None else given
        if not isinstance(self.given, Mapping):
            raise BadInput("`metrics` is a dict of functions or text")
        self._functions: dict[str, Callable[[Record], Any]] = {}
        for name, each in self.given.items():
            if not (isinstance(each, str) or callable(each)):
                raise BadInput(f"metrics[{name!r}] is a {type(each).__name__}; give a function or text")
            self._functions[name] = function_of_text(f"metrics[{name!r}]", each) if isinstance(each, str) else each

    def added_to(self, record: Record) -> Record:
        for name, function in self._functions.items():
            record[name] = function(record)
        return record
