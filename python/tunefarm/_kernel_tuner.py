"""Kernel Tuner's `tune_kernel`, as a problem for the farm."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ._arguments import Keep, SizedArguments, Workloads, as_array
from ._campaign import Options, PathLike, check_options
from ._errors import BadInput, Unsupported
from ._kernel_tuner_results import CacheFile, Record, environment_of, results_of, summary_of
from ._problem import literal, read_bytes, space_of, tune_problem
from ._program import logger
from ._tuning import source_file_for
from .adapter.memory import elements_of

AXES = "xyz"
USUAL_BLOCK = (256, 1, 1)
RELATIVE_TOLERANCE = 1e-5  # that of numpy.allclose, with which Kernel Tuner compares
STRATEGIES = {
    "brute_force": "exhaustive",
    "random_sample": "random",
    "genetic_algorithm": "genetic",
    "simulated_annealing": "annealing",
    "mls": "local",
    "greedy_mls": "local",
    "greedy_ils": "local",
    "ordered_greedy_mls": "local",
    "bayes_opt": "auto",
    "auto": "auto",
}
# Each may still be given the value that is Kernel Tuner's default.
UNSUPPORTED: dict[str, tuple[Any, str]] = {
    "verify": (None, "give `answer`"),
    "platform": (0, "`device` counts through all platforms, as `tunefarm devices` lists them"),
    "smem_args": (None, "use a problem file's `shared_memory`"),
    "cmem_args": (None, "use a problem file's `constants`"),
    "texmem_args": (None, "there are no textures"),
    "compiler": (None, "host code is tuned as a command"),
    "defines": (None, "every parameter is a macro; add others to `compiler_options`"),
    "log": (None, "configure the logger called tunefarm"),
    "iterations": (7, "the number of samples adapts to the noise"),
    "simulation_mode": (False, "use `tune_file(cache, device='replay:' + cache)`"),
    "parallel": (False, "give `coordinator`"),
    "observers": (None, "`tune(objective='energy')` measures energy"),
    "objective": ("time", "`tune` takes energy, and `tune_function` any metric"),
    "objective_higher_is_better": (False, "the objective is time"),
    "objectives": (None, "there is one objective"),
}


def _refuse(what: str, advice: str) -> Unsupported:
    return Unsupported(f"tune_kernel does not support {what}: {advice}")


def _product(name: str, terms: Any) -> str:
    if isinstance(terms, str | int | np.integer):
        return f"int({terms})"
    if not isinstance(terms, Iterable):
        raise _refuse(f"a {type(terms).__name__} in `{name}`", "give integers, or expressions as text")
    return " * ".join(_product(name, each) for each in terms) or "1"


def _read_source(kernel_source: Any) -> tuple[str, Path]:
    """The text, and the folder of its includes."""
    if isinstance(kernel_source, list) and len(kernel_source) == 1:
        kernel_source = kernel_source[0]
    if not isinstance(kernel_source, str | Path):
        raise _refuse(f"a {type(kernel_source).__name__} as `kernel_source`", "give one text or file, with #include")
    if isinstance(kernel_source, str) and re.search("[(){};\n]", kernel_source):
        return kernel_source, Path.cwd()
    return read_bytes(Path(kernel_source)).decode("utf-8-sig", "replace"), Path(kernel_source).resolve().parent


def _language(lang: str | None, source: str) -> str:
    if lang is None:
        lang = "cuda" if "__global__" in source else "opencl" if re.search(r"\b(__)?kernel\b", source) else "C"
    if lang.lower() not in ("opencl", "cuda", "nvcuda", "cupy", "pycuda"):
        raise _refuse(f"lang={lang!r}", "other languages are tuned as commands; see docs/programs.md")
    return "opencl" if lang.lower() == "opencl" else "cuda"


def _with_unroll_constants(source: str, names: Iterable[str]) -> str:
    """CUDA expands no macro in `#pragma unroll`, so these are constants, as Kernel Tuner makes them."""
    lines = [
        f"constexpr int {name}_value = {name};\n#undef {name}\nconstexpr int {name} = {name}_value;\n"
        for name in names
        if "loop_unroll_factor" in name
    ]
    return "".join(lines) + "#line 1\n" + source if lines else source


def _split_options(compiler_options: Sequence[str]) -> tuple[list[str], list[str]]:
    """Includes travel with the problem, so their folders are no option of the compiler's."""
    options, folders = [], []
    words = iter(compiler_options)
    for word in words:
        if include := re.match(r"(-I|--include-path=)\s*(.*)", word):
            folders.append(os.path.abspath(include[2] or next(words, ".")))
        else:
            options.append(literal(word))
    return options, folders


def _search(strategy: Any, strategy_options: Mapping[str, Any]) -> Options:
    if (strategy or "brute_force") not in STRATEGIES:
        raise _refuse(f"strategy={strategy!r}", f"give one of {', '.join(STRATEGIES)}")
    options: Options = {"strategy": STRATEGIES[strategy or "brute_force"]}
    for name, value in strategy_options.items():
        if name == "max_fevals":
            options["budget"] = value
        elif name == "time_limit":
            options["time"] = value
        else:
            raise _refuse(f"strategy_options[{name!r}]", "give max_fevals or time_limit")
    return options


def _workloads(arguments: Sequence[Any], answer: Sequence[Any] | None, sizes: dict[str, int]) -> Workloads:
    if answer is not None and len(answer) != len(arguments):
        raise BadInput("`answer` needs an array or None for each of the `arguments`")
    named: dict[str, Any] = {}
    expected = {}
    for index, value in enumerate(arguments):
        name = f"argument_{index}"
        array = as_array(name, value)
        # The kernel sees an array's memory as it is.
        is_turned = array.ndim > 1 and array.flags.f_contiguous
        as_seen = array.T if is_turned else array
        named[name] = Keep(as_seen) if isinstance(value, Keep) else as_seen
        if answer is not None and answer[index] is not None:
            want = as_array(name, answer[index], wide_scalars=True)
            expected[name] = want.reshape(array.shape).T if is_turned and want.size == array.size else want
    return Workloads(SizedArguments(named, sizes, ()), expected or None)


def _outputs_that_prove_nothing(workloads: Workloads, atol: float) -> list[str]:
    """Those whose answer is met by zeros, or by what they held before. The farm refuses such a check unless it is
    declared, but Kernel Tuner runs it."""
    found = []
    for name, answer in workloads.expected[0].items():
        expected = elements_of(answer)
        for what, contents in (("zeros", 0), ("its initial contents", elements_of(workloads.arrays[0][name]))):
            if np.allclose(contents, expected, RELATIVE_TOLERANCE, atol, equal_nan=True):
                logger.warning("the `answer` for %s is met by %s, so a kernel that does no work passes", name, what)
                found.append(name)
                break
    return found


def tune_kernel(
    kernel_name: str,
    kernel_source: str | Path | list[str],
    problem_size: int | str | Sequence[int | str],
    arguments: Sequence[Any],
    tune_params: Mapping[str, Iterable[Any]],
    grid_div_x: Any = None,
    grid_div_y: Any = None,
    grid_div_z: Any = None,
    restrictions: str | Sequence[str] | None = None,
    answer: Sequence[Any] | None = None,
    atol: float = 1e-6,
    verify: None = None,
    verbose: bool = False,
    lang: str | None = None,
    device: int | str = 0,
    *,
    compiler_options: Sequence[str] | None = None,
    block_size_names: Sequence[str] | None = None,
    quiet: bool = False,
    strategy: str | None = None,
    strategy_options: Mapping[str, Any] | None = None,
    cache: PathLike | None = None,
    metrics: Mapping[str, Callable[[Record], Any]] | None = None,
    allow: Sequence[str] = (),
    **others: Any,
) -> tuple[list[Record], dict[str, Any]]:
    """Takes Kernel Tuner's arguments, and the options of `tune`, and returns its results and environment."""
    others["verify"] = verify
    for name, (default, advice) in UNSUPPORTED.items():
        if (value := others.pop(name, None)) is not None and value != default:
            raise _refuse(f"`{name}`", advice)
    for name in others.keys() - Options.__optional_keys__:
        raise _refuse(f"`{name}`", "it is no argument that we know")
    check_options(others)
    listed: Any = (
        [] if restrictions is None else restrictions if isinstance(restrictions, list | tuple) else [restrictions]
    )
    if not all(isinstance(each, str) for each in listed):
        raise _refuse("a function in `restrictions`", 'give text, such as "block_size_x * block_size_y <= 1024"')
    if not all(map(callable, (metrics or {}).values())):
        raise _refuse("text in `metrics`", "give functions")
    source, folder = _read_source(kernel_source)
    language = _language(lang, source)
    if language == "cuda":
        source = _with_unroll_constants(source, tune_params)

    sides = list(problem_size) if isinstance(problem_size, list | tuple | np.ndarray) else [problem_size]
    if not 1 <= len(sides) <= len(AXES) or len(block_size_names or ()) > len(AXES):
        raise BadInput("`problem_size` and `block_size_names` have 1 to 3 dimensions")
    blocks = [*(block_size_names or ()), *(f"block_size_{axis}" for axis in AXES[len(block_size_names or ()) :])]
    sizes: dict[str, int] = {}
    defines: dict[str, Any] = {"kernel_tuner": 1}
    local, groups = [], []
    for axis, side, block, usual, divisors in zip(
        AXES, [*sides, 1, 1], blocks, USUAL_BLOCK, (grid_div_x, grid_div_y, grid_div_z)
    ):
        if isinstance(side, int | np.integer) and AXES.index(axis) < len(sides):
            sizes[f"problem_{axis}"] = int(side)
            side = f"problem_{axis}"
        if divisors is None:
            divisors = block if block in tune_params else 1
        local.append(block if block in tune_params else usual)
        groups.append(f"ceil_div({_product('problem_size', side)}, {_product(f'grid_div_{axis}', divisors)})")
        defines |= {f"grid_size_{axis}": groups[-1], block: usual}

    workloads = _workloads(arguments, answer, sizes)
    compiler_words, folders = _split_options(compiler_options or ())
    file = source_file_for(source, language)
    problem: dict[str, Any] = space_of(tune_params, listed) | {
        "name": kernel_name,
        "source": file,
        "include_dirs": [str(folder), *folders] if "include" in source else [],
        "options": compiler_words,
        "defines": {name: value for name, value in defines.items() if name not in tune_params},
        "launch": [{"kernel": kernel_name, "arguments": workloads.names, "local": local, "groups": groups}],
        "verify": {
            "rtol": RELATIVE_TOLERANCE,
            "atol": atol,
            "constant": _outputs_that_prove_nothing(workloads, atol),
            "allow": allow,
        },
    }
    options: Any = _search(strategy, strategy_options or {})
    options |= {"no_verify": not workloads.expected[0], "progress": False if quiet else None}
    if isinstance(device, str) or device != 0 or not others.get("coordinator"):
        options["device"] = device if isinstance(device, str) else f"{language}:{device}"
    cache_file = CacheFile(cache, kernel_name, problem_size, problem["parameters"]) if cache else None
    options["fresh"] = cache_file is None or cache_file.is_new

    result = tune_problem(problem, {file: source.encode()}, workloads, options | others, any_may_change=True)
    results = results_of(result, metrics or {})
    environment = environment_of(result, results, compiler_options)
    if not quiet:
        print(summary_of(results, environment["best_config"], [*tune_params, "time", *(metrics or ())], verbose))
    if cache_file:
        cache_file.add(results, environment["device_name"])
    return results, environment
