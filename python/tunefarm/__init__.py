"""Finds the fastest correct variant of a kernel or a function, with the `tunefarm` program."""

from ._arguments import Keep, Output
from ._errors import BadInput, NotInstalled, TunefarmError, TuningFailed, Unsupported
from ._kernel import Choice, Kernel
from ._kernel_tuner import tune_kernel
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
    "Result",
    "TunefarmError",
    "TuningFailed",
    "Unsupported",
    "best",
    "tune",
    "tune_file",
    "tune_function",
    "tune_kernel",
]
