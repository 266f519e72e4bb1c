"""Kernel Tuner's `run_kernel` and `PythonKernel`: one configuration, for its outputs."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._arguments import Workloads
from .._campaign import check_options, flags_of
from .._errors import BadInput
from .._program import run
from .arguments import Argument
from .callbacks import Question, Responder, answering
from .kernel import KernelOptions, KernelProblem, begin_log
from .refusals import refusal, refuse_left_out
from .space import Space

OUR_OPTIONS = ("timeout", "compile_timeout", "data_dir")
TIMEOUT = "5m"  # A reference kernel is slow by design.


def run_default(
    kernel: KernelProblem, workloads: Workloads, keys: Mapping[str, Any], respond: Responder, flags: Sequence[str]
) -> None:
    """Runs the problem's default configuration, and raises `TuningFailed` unless it passes."""
    with answering(respond) as variables, kernel.written(workloads, keys) as path:
        run(["run", *flags, "--", str(path)], variables=variables)


def _output_of(argument: Argument, contents: bytes | None) -> Any:
    """Returns a scalar as it was given, a tensor for a tensor, and otherwise a NumPy array."""
    if contents is None:
        return argument.given
    array = argument.restored(contents)
    is_tensor = hasattr(argument.given, "detach") and "torch" in sys.modules
    return sys.modules["torch"].from_numpy(array).to(argument.given.dtype) if is_tensor else array


def run_kernel(
    kernel_name: str,
    kernel_source: Any,
    problem_size: Any,
    arguments: Sequence[Any],
    params: Mapping[str, Any],
    grid_div_x: Any = None,
    grid_div_y: Any = None,
    grid_div_z: Any = None,
    lang: str | None = None,
    device: int | str = 0,
    platform: int = 0,
    smem_args: Mapping[str, Any] | None = None,
    cmem_args: Mapping[str, Any] | None = None,
    texmem_args: None = None,
    compiler: str | None = None,
    compiler_options: Sequence[str] | None = None,
    defines: Mapping[str, Any] | None = None,
    block_size_names: Sequence[str] | None = None,
    quiet: bool = False,
    log: int | None = None,
    **others: Any,
) -> list[Any]:
    """Runs the kernel with `params`, and returns each argument as one launch leaves it. The given ones do not change.

    It takes Kernel Tuner's arguments, and `timeout`, `compile_timeout` and `data_dir`.
    """
    refuse_left_out(platform, texmem_args, others, OUR_OPTIONS)
    check_options(others)
    begin_log(kernel_name, log)
    space = Space({name: [value] for name, value in params.items()})
    options = KernelOptions(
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
    kernel = KernelProblem(options, space)
    outputs: dict[str, bytes] = {}

    def keep_first(_: Question, buffers: Mapping[str, bytes]) -> dict[str, bool]:
        if not outputs:
            outputs.update(buffers)
        return {"passes": True}

    shown = [name for index in range(len(arguments)) for name in kernel.arguments.buffers_at(index)]
    keys = {"callbacks": {"identity": "run_kernel", "shown": shown}}
    flags = flags_of({"device": kernel.device_flag(device), "timeout": TIMEOUT} | others)
    run_default(kernel, kernel.workloads({}), keys, keep_first, flags)
    return [
        _output_of(kernel.arguments.by_name[name], outputs.get(name)) for name in kernel.arguments.names_for(params)
    ]


class PythonKernel:
    """A kernel that is called like a function. Each call is a `run_kernel`; `tunefarm.Kernel` is for frequent ones.

    An argument that `inputs` leaves out stays as the last call left it. A call returns the arrays that `outputs` names.
    """

    def __init__(
        self,
        kernel_name: str,
        kernel_string: Any,
        problem_size: Any,
        arguments: Sequence[Any],
        params: Mapping[str, Any] | None = None,
        inputs: Sequence[bool] | None = None,
        outputs: Sequence[bool] | None = None,
        *,
        verbose: bool = True,
        results_file: None = None,
        **others: Any,
    ) -> None:
        if results_file:
            raise refusal("`results_file`", "give the configuration as `params`, such as that of `tunefarm.best`")
        self.params = dict(params or {})
        self.inputs = inputs or [True] * len(arguments)
        self.outputs = outputs or [True] * len(arguments)
        self._kernel = (kernel_name, kernel_string, problem_size)
        self._arguments = list(arguments)
        self._others = others

    def run_kernel(self, args: Sequence[Any]) -> list[Any]:
        if len(args) != len(self._arguments):
            raise BadInput(f"the kernel takes {len(self._arguments)} arguments, not {len(args)}")
        given = [new if is_input else old for new, old, is_input in zip(args, self._arguments, self.inputs)]
        self._arguments = run_kernel(*self._kernel, given, self.params, **self._others)
        for before, after in zip(given, self._arguments):
            if hasattr(before, "set") and np.ndim(after):
                before.set(after)  # A kernel changes an array of CuPy's in place.
        return [each for each, is_output in zip(self._arguments, self.outputs) if is_output and np.ndim(each)]

    def __call__(self, *args: Any) -> list[Any]:
        return self.run_kernel(args)
