"""Kernel Tuner's interface, as problems for the farm."""

from .running import PythonKernel, run_kernel
from .tuning import tune_cache, tune_kernel

__all__ = ["PythonKernel", "run_kernel", "tune_cache", "tune_kernel"]
