"""`objective` and `objectives`: which records are the best."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .._errors import BadInput
from .observers import Metrics, Record

HIGHER_IS_BETTER = {"fitness", "GFLOP/s", "TFLOP/s", "GB/s", "TB/s", "GFLOPS/W", "TFLOPS/W", "GFLOP/J", "TFLOP/J"}
LOWER_IS_BETTER = {"time", "energy", "nvml_energy", "edp", "cost", "loss"}


@dataclass(frozen=True)
class Objective:
    name: str
    higher_is_better: bool

    def built_in(self, metrics: Metrics) -> str | None:
        """Returns the farm's own name for it, unless it takes a function of the script's to know its value."""
        if self.higher_is_better or self.name in metrics.given:
            return None
        return {"time": "time", "energy": "energy", "nvml_energy": "energy", "edp": "edp"}.get(self.name)

    def value_in(self, record: Record) -> float:
        if self.name not in record:
            raise BadInput(f"the objective {self.name!r} is no metric, and not among {list(record)}")
        return float(record[self.name])

    def cost_in(self, record: Record) -> float:
        return -self.value_in(record) if self.higher_is_better else self.value_in(record)


def _listed(value: Any, length: int = 1) -> Sequence[Any]:
    return value if isinstance(value, list | tuple) else [value] * length


def _objective(name: str, higher_is_better: bool | None) -> Objective:
    if higher_is_better is None and name not in HIGHER_IS_BETTER | LOWER_IS_BETTER:
        raise BadInput(f"give `objective_higher_is_better` for the objective {name!r}")
    return Objective(name, name in HIGHER_IS_BETTER if higher_is_better is None else bool(higher_is_better))


def objectives_of(objective: Any, higher_is_better: Any, objectives: Mapping[str, bool] | None) -> list[Objective]:
    """Returns at least one. The first steers the search."""
    if objectives and not isinstance(objectives, Mapping):
        raise BadInput("`objectives` is a dict that says of each name whether higher is better")
    names = list(objectives) if objectives else _listed(objective or "time")
    directions = list(objectives.values()) if objectives else _listed(higher_is_better, len(names))
    if len(names) != len(directions):
        raise BadInput("`objective_higher_is_better` needs a value for each `objective`")
    return list(map(_objective, names, directions))


def pareto_front(records: Sequence[Record], objectives: Sequence[Objective]) -> list[Record]:
    """Returns the passing records that no other beats without a loss by some objective, and marks them `optimal`."""
    passed = [record for record in records if "__error__" not in record]
    costed = [([each.cost_in(record) for each in objectives], record) for record in passed]
    front: list[tuple[list[float], Record]] = []
    # In this order, only an earlier record can beat a later one.
    for costs, record in sorted(costed, key=lambda pair: pair[0]):
        if not any(other != costs and all(map(float.__le__, other, costs)) for other, _ in front):
            record["optimal"] = True
            front.append((costs, record))
    return [record for _, record in front]
