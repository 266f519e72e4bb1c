"""Finds the fastest correct variant of a kernel or a function, with the `tunefarm` program."""

from typing import TYPE_CHECKING

from ._arguments import Keep, Output
from ._errors import BadInput, NotInstalled, TunefarmError, TuningFailed, Unsupported
from ._kernel import Choice, Kernel
from ._kernel_tuner import PythonKernel, run_kernel, tune_cache, tune_kernel
from ._kernel_tuner.refusals import refuse_name
from ._results import Best, Result
from ._tuning import best, tune, tune_file, tune_function

__all__ = [
    "BadInput",
    "Best",
    "Choice",
    "Keep",
    "Kernel",
    "NotInstalled",
    "Output",
    "PythonKernel",
    "Result",
    "TunefarmError",
    "TuningFailed",
    "Unsupported",
    "best",
    "run_kernel",
    "tune",
    "tune_cache",
    "tune_file",
    "tune_function",
    "tune_kernel",
]

if not TYPE_CHECKING:
    # Type checkers would take any name for one of this module's.
    __getattr__ = refuse_name
