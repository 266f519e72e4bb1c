"""Triton's Autotuner, with the farm in place of its loop."""

import threading
import time
from collections.abc import Mapping, Sequence
from typing import Any

import triton
from triton import Config
from triton.runtime.autotuner import Autotuner

from .._errors import BadInput, NotInstalled
from .._program import logger
from .._results import Result
from .._tensors.jit_sources import source_text_of
from .._tensors.spaces import Constraint
from ..adapter.tensors.unpacking import releases
from ._calls import KernelCall
from ._choosing import Choice, Chooser
from ._configs import ConfigList, Listed
from ._kernel import Kernel, Version
from ._settings import Settings
from ._tracing import is_compiler_loaded, let_rebuilt_tuners_be_pruned, pruner_for_torch_compile, untraced

Key = tuple[Any, ...]


class _DtypeNames(dict[Any, str]):
    """Looking a name up is faster than making it, which Triton does for each tensor at each launch."""

    def __missing__(self, dtype: Any) -> str:
        return self.setdefault(dtype, str(dtype))


_DTYPE_NAMES = _DtypeNames()


class FarmAutotuner(Autotuner):  # type: ignore[misc]
    """Has Triton's attributes, such as `cache` and `best_config`, and `result`: what the last campaign found."""

    def __init__(
        self, plain: Autotuner, kernel: Kernel, constraints: Sequence[Constraint], settings: Mapping[str, Any]
    ) -> None:
        hooks = {"pre_hook": kernel.rules.pre_hook, "post_hook": kernel.rules.post_hook}
        super().__init__(
            plain.fn, plain.arg_names, plain.configs, plain.keys, plain.reset_to_zero, plain.restore_value, **hooks
        )
        self.result: Result | None = None
        self._plain, self._kernel, self._constraints, self._settings = plain, kernel, constraints, settings
        self._version: Version | None = None
        self._provisional: dict[Key, Config] = {}
        self._choosing = threading.RLock()
        self._traced_pruner = self._new_traced_pruner()

    @property
    def early_config_prune(self) -> Any:
        """torch.compile reads this. Setting it sets the user's own pruner."""
        if is_compiler_loaded():
            let_rebuilt_tuners_be_pruned()
        return self._traced_pruner

    @early_config_prune.setter
    def early_config_prune(self, pruner: Any) -> None:
        if "_plain" in vars(self):  # Triton's constructor sets it too.
            self._plain.early_config_prune, self._version = pruner, None
            self._traced_pruner = self._new_traced_pruner()

    def _new_traced_pruner(self) -> Any:
        return pruner_for_torch_compile(self._plain, self._constraints, self._places_allowed_by, self._choose_for_trace)

    def key_of(self, arguments: Mapping[str, Any]) -> Key:
        """Returns Triton's own key."""
        values = [arguments[name] for name in self._kernel.keys if name in arguments]
        return tuple(values + [_DTYPE_NAMES[each.dtype] for each in arguments.values() if hasattr(each, "dtype")])

    def run(self, *args: Any, **kwargs: Any) -> Any:
        arguments = dict(zip(self.arg_names, args), **kwargs)
        config = self.configs[0] if len(self.configs) == 1 else self.cache.get(self.key_of(arguments))
        if config is None:
            return untraced(self._run_at_new_key)(arguments, args, kwargs)
        return self._launch(config, arguments, args, kwargs)

    def _run_at_new_key(self, arguments: dict[str, Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        key, call = self.key_of(arguments), KernelCall(self._kernel, args, kwargs)
        config = self._config_at_new_key(key, call)
        if config is None:
            return self._run_by_triton(key, call)
        return None if call.is_only_described else self._launch(config, arguments, args, kwargs)

    def _launch(self, config: Config, arguments: dict[str, Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        self.best_config = config
        keywords = config.all_kwargs()
        if config.pre_hook is not None:
            config.pre_hook(arguments | keywords)
        return self.fn.run(*args, **kwargs, **keywords)

    def warmup(self, *args: Any, **kwargs: Any) -> list[Any]:
        """Compiles all configurations, as Triton does, or when serving only the one that will run."""
        if Settings.of(self._settings).mode != "serve":
            return list(super().warmup(*args, **kwargs))
        return [self.run(*map(triton.MockTensor.wrap_dtype, args), warmup=True, **kwargs)]

    def prune_configs(self, kwargs: dict[str, Any]) -> list[Config]:
        return self._pruned(self.nargs, kwargs)

    def _places_allowed_by(self, arguments: Mapping[str, Any]) -> Sequence[int]:
        """Returns the places in `configs` of those that meet the constraints."""
        places = [
            place
            for place, config in enumerate(self.configs)
            if all(each.holds_for({**arguments, **config.all_kwargs()}) for each in self._constraints)
        ]
        if not places:
            raise BadInput(f"no configuration of '{self._kernel.name}' meets the constraints in this call")
        return places

    def _pruned(self, positional: dict[str, Any], kwargs: Mapping[str, Any]) -> list[Config]:
        self._plain.configs = [self.configs[place] for place in self._places_allowed_by({**positional, **kwargs})]
        self._plain.nargs = positional
        try:
            return list(self._plain.prune_configs(kwargs))
        finally:
            self._plain.nargs = None

    def _current_version(self) -> Version:
        """It is made late, as a kernel's helpers may be defined after it, and a program may replace `configs`."""
        if self._version is None or not self._version.configs.is_of(self.configs):
            self._version = Version.of(self._kernel, ConfigList(self.configs), releases(), self._pruners_texts())
        return self._version

    def _pruners_texts(self) -> list[str]:
        """Leaves out their globals, which often describe the machine, as one bundle serves many machines."""
        given = [self._plain.early_config_prune, self._plain.perf_model, self._plain.configs_top_k]
        given += [each.given for each in self._constraints]
        return [source_text_of(each) if callable(each) else str(each) for each in given]

    def _allowed_in(self, call: KernelCall, version: Version) -> Listed:
        if not (self._constraints or self._plain.early_config_prune or self._plain.perf_model):
            return version.configs.all
        pruned = self._pruned(dict(zip(self.arg_names, call.args)), call.kwargs)
        if not pruned:
            raise BadInput(f"`top_k` leaves no configuration of '{self._kernel.name}'")
        return version.configs.labelled(pruned)

    def _config_at_new_key(self, key: Key, call: KernelCall) -> Config | None:
        """Returns None where Triton's own tuner is to take over."""
        with self._choosing:
            if key in self.cache:
                return self.cache[key]
            if key in self._provisional and not call.can_be_measured(self._provisional[key]):
                return self._provisional[key]
            settings, began = Settings.of(self._settings), time.time()
            if call.is_only_described and settings.mode != "record":
                raise BadInput(f"'{self._kernel.name}' has tensors on the meta device, which can only be recorded")
            try:
                version = self._current_version()
                choice = Chooser(version, call, self._allowed_in(call, version), settings).choose()
            except (BadInput, NotInstalled) as error:
                if not settings.falls_back or settings.mode == "serve":
                    raise
                logger.warning("Triton's own tuner takes '%s': %s", self._kernel.name, error)
                return None
            if not call.is_only_described:
                (self._provisional if choice.is_provisional else self.cache)[key] = choice.config
            if choice.result:
                self._note_campaign(key, choice, time.time() - began)
            return choice.config

    def _note_campaign(self, key: Key, choice: Choice, seconds: float) -> None:
        self.result, self.configs_timings, self.bench_time = choice.result, choice.timings, seconds
        if triton.knobs.autotuning.print:
            print(f"tunefarm tuned {self._kernel.name} at {key} in {seconds:.2f} s: {choice.config}")

    def _run_by_triton(self, key: Key, call: KernelCall) -> Any:
        self._plain.configs = self.configs
        returned = self._plain.run(*call.args, **call.kwargs)
        self.best_config = self.cache[key] = self._plain.best_config
        return returned

    def _choose_for_trace(self, arguments: dict[str, Any], places: Sequence[int]) -> int | None:
        """Returns the place in `configs` of what torch.compile is to run, among those that the pruners have left."""
        with self._choosing:
            settings, version = Settings.of(self._settings), self._current_version()
            allowed = version.configs.labelled(self.configs[place] for place in places)
            chooser = Chooser(version, KernelCall(self._kernel, (), arguments, is_traced=True), allowed, settings)
            config = self.cache.get(self.key_of(arguments)) or chooser.winner() or chooser.nearest()
            if config is None and settings.mode == "serve":
                config = chooser.default()
            if config is None:
                logger.warning(
                    "torch.compile tunes '%s' itself; call it once uncompiled to have the farm tune it",
                    self._kernel.name,
                )
            return next((place for place in places if self.configs[place] is config), None)
