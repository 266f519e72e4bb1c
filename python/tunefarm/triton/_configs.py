"""A kernel's configurations, and the labels by which the farm knows them."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from triton import Config

from .._errors import BadInput
from .._tensors.spaces import MAX_CONFIGURATIONS, Constraint, combinations_of
from ..adapter.tensors.descriptions import ConfigKey, key_of

CONFIG_OPTIONS = ("num_warps", "num_stages", "num_ctas", "maxnreg")  # are Config's own, and not the kernel's


@dataclass(frozen=True)
class Labelled:
    config: Config
    label: dict[str, Any]  # Each value is a number, a boolean or a text.


Listed = dict[ConfigKey, Labelled]


def configs_from(parameters: Mapping[str, Iterable[Any]], constraints: Sequence[Constraint]) -> list[Config]:
    """Applies the constraints that name parameters alone. The others wait for a call's arguments."""
    decidable = [each for each in constraints if each.names <= parameters.keys()]
    configs = []
    for values in combinations_of(parameters, decidable):
        options = {name: values.pop(name) for name in CONFIG_OPTIONS if name in values}
        configs.append(Config(values, **options))
    return configs


def _scalar_for(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    is_number = type(value) in (int, float) and math.isfinite(value) and abs(value) < 2**63
    if is_number or type(value) in (bool, str):
        return value
    if type(value).__name__ == "constexpr":
        return _scalar_for(value.value)
    return str(getattr(value, "__name__", value))


def label_of(config: Config) -> dict[str, Any]:
    return {name: _scalar_for(value) for name, value in config.all_kwargs().items()}


def _is_same(one: Config, other: Config) -> bool:
    return bool(one.all_kwargs() == other.all_kwargs() and one.pre_hook is other.pre_hook)


class ConfigList:
    def __init__(self, configs: Sequence[Config]) -> None:
        if len(configs) > MAX_CONFIGURATIONS:
            raise BadInput(f"the kernel has {len(configs):,} configurations, and may have {MAX_CONFIGURATIONS:,}")
        self._configs = list(configs)
        self._shows_clusters = any(config.num_ctas != 1 for config in configs)
        self._variants: dict[int, int] = {}  # by a Config's id, where an earlier one has the same label
        alike: dict[ConfigKey, list[Config]] = {}
        for config in configs:
            earlier = alike.setdefault(key_of(label_of(config)), [])
            place = next((index for index, each in enumerate(earlier) if _is_same(each, config)), len(earlier))
            earlier[place : place + 1] = [config]
            if place > 0:
                self._variants[id(config)] = place + 1
        self.all = self.labelled(configs)

    def is_of(self, configs: Sequence[Config]) -> bool:
        return len(configs) == len(self._configs) and all(one is other for one, other in zip(configs, self._configs))

    def labelled(self, configs: Iterable[Config]) -> Listed:
        """Labels them as they are now, as a pruner may change configurations, or make new ones."""
        listed: Listed = {}
        for config in configs:
            label = label_of(config)
            if not self._shows_clusters and label.get("num_ctas") == 1:
                del label["num_ctas"]
            if id(config) in self._variants:
                label["variant"] = self._variants[id(config)]
            listed.setdefault(key_of(label), Labelled(config, label))
        return listed
