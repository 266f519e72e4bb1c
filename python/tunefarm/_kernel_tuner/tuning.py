"""Kernel Tuner's `tune_kernel` and `tune_cache`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from .._campaign import Options, PathLike, check_options
from .._errors import BadInput
from .cache import CacheFile
from .kernel import KernelOptions, KernelProblem, begin_log
from .measurement import Judging, Measurement, checked_iterations, like_devices
from .objectives import objectives_of, pareto_front
from .observers import Metrics, Observers, Record
from .records import summary_of, totals_of
from .refusals import refuse_left_out
from .simulation import Simulation, restriction_to_entries
from .space import Space
from .strategies import Search

Results = tuple[list[Record], dict[str, Any]]

ITERATIONS_FOR_A_FRONT = 7  # A slow trial may belong to a Pareto front, so none may be stopped early.


def _existing(cache: CacheFile | None) -> CacheFile:
    if cache is None or cache.is_new:
        raise BadInput(f"a simulation needs a `cache` to replay{f', and there is no {cache.path}' if cache else ''}")
    return cache


def _device_options(kernel: KernelProblem, device: int | str, parallel: int | bool | None, is_on_lab: bool) -> Options:
    """A lab tunes on all of its devices, unless one is named."""
    if is_on_lab:
        return {} if device == 0 else {"device": kernel.device_flag(device)}
    return {"device": like_devices(kernel.device_flag(device), parallel) if parallel else kernel.device_flag(device)}


def tune_kernel(
    kernel_name: str,
    kernel_source: Any,
    problem_size: Any,
    arguments: Sequence[Any],
    tune_params: Mapping[str, Iterable[Any]],
    grid_div_x: Any = None,
    grid_div_y: Any = None,
    grid_div_z: Any = None,
    restrictions: Any = None,
    answer: Any = None,
    atol: float = 1e-6,
    verify: Callable[..., Any] | None = None,
    verbose: bool = False,
    lang: str | None = None,
    device: int | str = 0,
    platform: int = 0,
    smem_args: Mapping[str, Any] | None = None,
    cmem_args: Mapping[str, Any] | None = None,
    texmem_args: None = None,
    compiler: str | None = None,
    compiler_options: Sequence[str] | None = None,
    defines: Mapping[str, Any] | None = None,
    log: int | None = None,
    iterations: int | None = None,
    block_size_names: Sequence[str] | None = None,
    quiet: bool = False,
    strategy: Any = None,
    strategy_options: Mapping[str, Any] | None = None,
    cache: PathLike | None = None,
    metrics: Mapping[str, str | Callable[[Record], Any]] | None = None,
    simulation_mode: bool | None = None,
    parallel: int | bool | None = None,
    observers: Sequence[Any] | None = None,
    objective: str | Sequence[str] | None = None,
    objective_higher_is_better: bool | Sequence[bool] | None = None,
    objectives: Mapping[str, bool] | None = None,
    *,
    allow: Sequence[str] = (),
    **others: Any,
) -> Results:
    """Takes Kernel Tuner's arguments, and the options of `tune`, and returns its results and environment."""
    refuse_left_out(platform, texmem_args, others, Options.__optional_keys__)
    check_options(others)
    begin_log(kernel_name, log)
    options: Any = ({"progress": False} if quiet else {}) | others
    space = Space(tune_params, restrictions)
    search = Search(space, strategy, strategy_options)
    derived = Metrics(metrics)
    goal, *further_goals = objectives_of(objective, objective_higher_is_better, objectives)
    if further_goals and iterations is None:
        iterations = ITERATIONS_FOR_A_FRONT
    cache_file = CacheFile(cache) if cache else None
    if cache_file:
        cache_file.claim(kernel_name, problem_size, space.values)

    if simulation_mode:
        space.raise_reachable_errors()
        records, environment = Simulation(_existing(cache_file), space, derived, goal).run(search, options)
    else:
        kernel_options = KernelOptions(
            kernel_name=kernel_name,
            kernel_source=kernel_source,
            problem_size=problem_size,
            arguments=arguments,
            grid_div=(grid_div_x, grid_div_y, grid_div_z),
            lang=lang,
            smem_args=smem_args,
            cmem_args=cmem_args,
            compiler_options=compiler_options,
            defines=defines,
            block_size_names=block_size_names,
        )
        kernel = KernelProblem(kernel_options, space)
        observing = Observers(observers or (), device, kernel.language)
        judging = Judging(answer, atol, verify, allow, observing, derived, goal, checked_iterations(iterations))
        devices = _device_options(kernel, device, parallel, bool(others.get("coordinator")))
        measurement = Measurement(kernel, judging, search.start)
        records, environment = measurement.run(search.options | devices | options, space.values, cache_file)

    winners = pareto_front(records, [goal, *further_goals]) if further_goals else [environment["best_config"]]
    environment["best_config"] = winners if further_goals else winners[0]
    if not quiet:
        keys = [*space.values, "time", *derived.given, *(each.name for each in (goal, *further_goals))]
        print(summary_of(records, winners, keys, verbose))
    return records, environment | {"compiler_options": compiler_options} | totals_of(records)


def tune_cache(cache_path: PathLike, restrictions: Sequence[Any] | None = None, **others: Any) -> Results:
    """Simulates a search of the configurations that passed in a cache. It takes the arguments of `tune_kernel`."""
    cache = _existing(CacheFile(cache_path))
    header = cache.document
    for key in ("kernel_name", "problem_size", "tune_params_keys", "tune_params"):
        if key not in header:
            raise BadInput(f'{cache.path}: it is no Kernel Tuner cache, as it has no "{key}"')
    inferred = {
        "kernel_name": header["kernel_name"],
        "kernel_source": "",
        "problem_size": header["problem_size"],
        "arguments": [],
        "tune_params": {name: header["tune_params"][name] for name in header["tune_params_keys"]},
    }
    all_restrictions = [restriction_to_entries(cache), *(restrictions or ())]
    return tune_kernel(**inferred | others, restrictions=all_restrictions, cache=cache_path, simulation_mode=True)
