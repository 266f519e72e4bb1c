"""`triton.autotune`, tuned and verified by the farm. docs/triton.md is its manual."""

from __future__ import annotations

import importlib.util
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from .._campaign import PathLike
from .._errors import BadInput, NotInstalled
from .._results import Result
from .._tensors.recording import Recording
from .._tensors.spaces import constraints_of
from ._settings import Settings, configured

if TYPE_CHECKING:
    from ._autotuner import FarmAutotuner

__all__ = ["autotune", "configure", "tune_recorded"]

Function = Callable[..., Any]
Names = str | Sequence[str] | None


def _require_packages() -> None:
    for package in ("triton", "torch"):
        if importlib.util.find_spec(package) is None:
            raise NotInstalled(f"tunefarm.triton needs the package '{package}'; install it with pip")


def _names_in(given: Names) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given or ())


def autotune(
    configs: Sequence[Any] | None = None,
    key: Names = (),
    prune_configs_by: dict[str, Any] | None = None,
    reset_to_zero: Names = None,
    restore_value: Names = None,
    pre_hook: Function | None = None,
    post_hook: Function | None = None,
    warmup: int | None = None,
    rep: int | None = None,
    use_cuda_graph: bool = False,
    do_bench: Function | None = None,
    cache_results: bool = False,
    *,
    parameters: Mapping[str, Iterable[Any]] | None = None,
    constraints: str | Function | Sequence[str | Function] = (),
    name: str | None = None,
    reference: Function | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    unchecked: Names = None,
    keep: Names = None,
    fill: Mapping[str, Function] | None = None,
    allow: Names = None,
    cache: str = "cold",
    **settings: Any,
) -> Callable[[Any], FarmAutotuner]:
    """Decorates a Triton kernel as `triton.autotune` does, whose arguments come first.

    `warmup`, `rep` and `cache_results` change nothing: the farm times until it is sure, and keeps every result.
    `settings` are those of `configure`, for this kernel alone.
    """
    _require_packages()
    import triton.runtime.autotuner

    from ._autotuner import FarmAutotuner
    from ._configs import configs_from
    from ._kernel import Kernel, Rules

    Settings.of(settings)
    if configs and parameters:
        raise BadInput("give either `configs` or `parameters`")
    if cache not in ("cold", "warm"):
        raise BadInput(f"`cache` is 'cold' or 'warm', and not '{cache}'")
    tests = constraints_of(constraints)
    if parameters:
        configs = configs_from(parameters, tests)
        tests = [each for each in tests if not each.names <= parameters.keys()]
    rules = Rules(
        reference=reference,
        fill=dict(fill or {}),
        pre_hook=pre_hook,
        post_hook=post_hook,
        do_bench=do_bench,
        rtol=rtol,
        atol=atol,
        zeroed=_names_in(reset_to_zero),
        unchecked=_names_in(unchecked),
        keep=_names_in(keep),
        allow=_names_in(allow),
        uses_graphs=use_cuda_graph,
        has_cold_cache=cache == "cold",
    )

    def decorate(function: Any) -> FarmAutotuner:
        kernel = Kernel(function, _names_in(key), rules, name)
        plain = triton.runtime.autotuner.autotune(
            configs if configs is None or isinstance(configs, list) else list(configs),
            list(_names_in(key)),
            prune_configs_by=prune_configs_by,
            reset_to_zero=rules.zeroed,
            restore_value=_names_in(restore_value),
            pre_hook=pre_hook,
            post_hook=post_hook,
            do_bench=do_bench,
        )(function)
        return FarmAutotuner(plain, kernel, tests, settings)

    return decorate


def configure(**settings: Any) -> None:
    """Sets `mode`, `bundle`, `record_to`, `python`, `target` or a campaign's options, for all kernels' new keys.

    A value of None takes a setting back.
    """
    Settings.of({name: value for name, value in settings.items() if value is not None})
    configured.update(settings)
    for name in [name for name, value in configured.items() if value is None]:
        del configured[name]


def tune_recorded(folder: PathLike | None = None, **settings: Any) -> list[Result]:
    """Tunes the calls in a folder, with one campaign for all sizes of each kernel."""
    chosen = Settings.of(settings)
    folder = chosen.record_to if folder is None else folder
    recordings = list(Recording.all_in(folder))
    if not recordings:
        raise BadInput(f"{folder} has no recorded calls; run the program with TUNEFARM_MODE=record first")
    return [each.tune(chosen.options, chosen.python) for each in recordings]
