"""The package's own ways to tune, and to ask."""

from __future__ import annotations

import json
import os
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ._arguments import Arguments, Reference, SizedArguments, Sizes, Workloads, buffers_among
from ._binding import best_in_bundle, is_bundle
from ._campaign import Options, PathLike, check_options, flags_of, run_campaign, store_flags
from ._errors import BadInput
from ._packing import ADAPTER, check_signature, packed
from ._problem import Constraints, Parameters, interpreter_for, literal, read_bytes, space_of, tune_problem
from ._program import run
from ._results import Best, Result
from .adapter.memory import LAYOUTS, layouts_of
from .adapter.tensors.descriptions import Checks

if TYPE_CHECKING:
    from typing import Unpack

Expression = int | float | str
Extent = Expression | Sequence[Expression]


def source_file_for(source: str, language: str | None) -> str:
    language = (language or ("cuda" if "__global__" in source else "opencl")).lower()
    if language not in ("opencl", "cuda"):
        raise BadInput(f"the language is 'opencl' or 'cuda', not '{language}'")
    return "kernel.cu" if language == "cuda" else "kernel.cl"


def _only_kernel_of(source: str) -> str:
    if "(" not in source:
        raise BadInput(f"{source[:80]!r} is no kernel; give a file as a `pathlib.Path`")
    names = set(re.findall(r"\b(?:__kernel|kernel|__global__)\b[^;{/]*?\b(?!__|reqd_|work_|vec_)(\w+)\s*\(", source))
    if len(names) != 1:
        raise BadInput(f"name the kernel with `kernel=`; the source seems to have {sorted(names) or 'none'}")
    return str(names.pop())


def _refuse_triton_kernel(given: object) -> None:
    if hasattr(given, "arg_names") and hasattr(given, "run"):
        raise BadInput(
            "this is a Triton kernel: decorate it with tunefarm.triton.autotune, or give tune_function a function "
            "that launches it"
        )


def _has_tensor(arguments: Mapping[str, Any]) -> bool:
    """Does not import PyTorch, without which there is no tensor."""
    if "torch" not in sys.modules:
        return False
    from ._tensors.calls import all_tensors_in

    return bool(all_tensors_in({name: getattr(each, "array", each) for name, each in arguments.items()}))


def _number(name: str, given: Expression | None) -> float | None:
    if isinstance(given, str):
        raise BadInput(f"`{name}` of a PyTorch callable is a number")
    return given


def tune(
    source: str | Path,
    *,
    parameters: Parameters,
    arguments: Arguments,
    reference: Reference | None = None,
    local: Extent | None = None,
    groups: Extent | None = None,
    global_size: Extent | None = None,
    constraints: Constraints = (),
    sizes: Sizes | Sequence[Sizes] | None = None,
    verify_sizes: Sequence[Sizes] = (),
    kernel: str | None = None,
    name: str | None = None,
    language: str | None = None,
    default: Mapping[str, Any] | None = None,
    defines: Mapping[str, Expression] | None = None,
    compiler_options: Sequence[str] = (),
    include_dirs: Sequence[PathLike] = (),
    rtol: Expression | None = None,
    atol: Expression | None = None,
    constant: Sequence[str] = (),
    allow: Sequence[str] = (),
    flops: Expression | None = None,
    bytes: Expression | None = None,
    **options: Unpack[Options],
) -> Result:
    """Tunes an OpenCL or CUDA kernel, given as text or as a `Path`.

    `arguments` has the kernel's arguments by name, in its order. `reference` has the outputs by name. Either may be a
    function, which is called for each size with the sizes, and for the reference the arguments, that it names.
    """
    check_options(options)
    _refuse_triton_kernel(source)
    if not isinstance(source, str | Path):
        raise BadInput(
            f"`tune` takes a kernel's source, not a {type(source).__name__}; `tune_function` takes callables"
        )
    folders = [*([source.parent] if isinstance(source, Path) else []), *include_dirs]
    text = read_bytes(source).decode("utf-8-sig", "replace") if isinstance(source, Path) else source
    kernel = kernel or _only_kernel_of(text)
    if (groups is None) == (global_size is None):
        raise BadInput("give either `groups` (work-groups, CUDA's grid) or `global_size` (work-items)")
    workloads = Workloads(SizedArguments(arguments, sizes, verify_sizes), reference)
    file = source_file_for(text, language)
    launch = {"kernel": kernel, "arguments": workloads.names, "local": local, "groups": groups, "global": global_size}
    problem = space_of(parameters, constraints) | {
        "name": name or kernel,
        "source": file,
        "include_dirs": [os.path.abspath(folder) for folder in folders],
        "options": compiler_options,
        "flops": flops,
        "bytes": bytes,
        "default": default,
        "defines": defines,
        "launch": [launch],
        "verify": {"rtol": rtol, "atol": atol, "constant": constant, "allow": allow},
    }
    return tune_problem(problem, {file: text.encode()}, workloads, options)


def tune_function(
    function: Callable[..., Any],
    *,
    parameters: Parameters,
    arguments: Arguments | None = None,
    reference: Reference | None = None,
    constraints: Constraints = (),
    sizes: Sizes | Sequence[Sizes] | None = None,
    verify_sizes: Sequence[Sizes] = (),
    name: str | None = None,
    needs: str = "cpu",
    minimize: str | None = None,
    maximize: str | None = None,
    bounds: Constraints = (),
    default: Mapping[str, Any] | None = None,
    files: Sequence[PathLike] = (),
    python: PathLike | None = None,
    rtol: Expression | None = None,
    atol: Expression | None = None,
    constant: Sequence[str] = (),
    timer: str | None = None,
    unchecked: Sequence[str] = (),
    fill: Mapping[str, Callable[..., Any]] | None = None,
    flops: Expression | None = None,
    bytes: Expression | None = None,
    **options: Unpack[Options],
) -> Result:
    """Tunes any callable, in processes of the farm's workers.

    It is called with the arguments, sizes and parameters that it names, and writes its outputs in place. It may
    return a dict of metrics, and in that its own `time_ms`; otherwise the call is timed. If an argument is a PyTorch
    tensor, it gets tensors on their device, may return its outputs, and is timed there.
    """
    check_options(options)
    _refuse_triton_kernel(function)
    sized = SizedArguments(arguments or {}, sizes, verify_sizes)
    check_signature(function, list(parameters), [*sized.first, *sized.points[0]])
    name = name or getattr(function, "__name__", "function").strip("<>")
    has_own_metrics = minimize or maximize or bounds
    if timer or (_has_tensor(sized.first) and not has_own_metrics and (reference is None or callable(reference))):
        from ._tensors.functions import TensorFunction

        if has_own_metrics or files or not (reference is None or callable(reference)):
            raise BadInput(
                "a PyTorch callable takes no `minimize`, `maximize`, `bounds` or `files`, "
                "and its `reference` is a function"
            )
        keys = space_of(parameters, constraints) | {"flops": flops, "bytes": bytes}
        checks = Checks(_number("rtol", rtol), _number("atol", atol), tuple(unchecked))
        tuned = TensorFunction(
            function, name, keys, default, reference, fill or {}, constant, checks, timer or "events"
        )
        return tuned.tune(sized, options, python)
    if unchecked or fill:
        raise BadInput("`unchecked` and `fill` are for a callable whose arguments are PyTorch tensors")

    workloads = Workloads(sized, reference, is_for_function=True)
    listed = {
        file.name if file.is_absolute() or ".." in file.parts else str(file): read_bytes(file)
        for file in map(Path, files)
    }
    target, travelling = packed(function, listed)
    layouts = [[point, layouts_of(buffers_among(arrays))] for point, arrays in zip(workloads.points, workloads.arrays)]
    travelling[LAYOUTS] = json.dumps(layouts).encode()
    command = {
        "files": list(travelling),
        "serve": [literal(word) for word in (interpreter_for(python, options), "-B", "-m", ADAPTER, target)],
        "device": needs,
        "minimize": minimize,
        "maximize": maximize,
        "bounds": bounds,
    }
    problem = space_of(parameters, constraints) | {
        "name": name,
        "default": default,
        "flops": flops,
        "bytes": bytes,
        "command": command,
        "verify": {"rtol": rtol, "atol": atol, "constant": constant},
    }
    return tune_problem(problem, travelling, workloads, options)


def tune_file(
    problem: PathLike,
    *,
    sizes: Sizes | Sequence[Sizes] = (),
    allow_commands: bool = False,
    **options: Unpack[Options],
) -> Result:
    """Tunes a problem file, or a built-in problem such as "gemm"."""
    check_options(options)
    local_flags = ["--allow-commands"] if allow_commands else []
    return run_campaign(problem, options, local_flags, flags_of({"size": sizes}))


def best(
    name: PathLike,
    *,
    problem: str | None = None,
    device: str | None = None,
    sizes: Sizes | None = None,
    model: str | None = None,
    vendor: str | None = None,
    type: str | None = None,
    generation: str | None = None,
    objective: str | None = None,
    cache: str | None = None,
    data_dir: PathLike | None = None,
    redis: str | None = None,
    coordinator: bool | PathLike = False,
) -> Best:
    """What a device should run, as `tunefarm best` answers it. For a bundle, that is worked out in this process."""
    about_device = {"device": device, "model": model, "vendor": vendor, "type": type, "generation": generation}
    if is_bundle(os.fspath(name)):
        if objective or cache or data_dir or redis or coordinator:
            raise BadInput("a bundle has one objective and one state of the cache, and is read without a store")
        if len({vendor is None, type is None, generation is None}) > 1:
            raise BadInput("give vendor, type and generation together")
        given = {key: value for key, value in (about_device | {"sizes": sizes}).items() if value is not None}
        return Best.of(best_in_bundle(os.fspath(name), problem, given))

    question = about_device | {"problem": problem, "size": sizes, "objective": objective, "cache": cache}
    store = store_flags({"data_dir": data_dir, "redis": redis, "coordinator": coordinator})
    return Best.of(run(["best", *store, *flags_of(question), "--", os.fspath(name)]))
