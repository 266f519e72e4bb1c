"""What Kernel Tuner has and tunefarm has not, each with its advice."""

from collections.abc import Collection, Mapping
from typing import Any, NoReturn

from .._errors import Unsupported

NAMES_LEFT_OUT = {
    "tune_kernel_T1": "give the T1 file to `tunefarm.tune_file`",
    "store_results": "import it from kernel_tuner, where it takes the results of our `tune_kernel`",
    "create_device_targets": "import it from kernel_tuner, or export a header with `tunefarm export`",
    "util": "import it from kernel_tuner",
    "file_utils": "import it from kernel_tuner, where it takes the results of our `tune_kernel`",
    "strategies": "give the strategy's name as text",
}
# Kernel Tuner changes a device's settings for parameters with these beginnings.
DEVICE_SETTINGS = ("nvml_", "tegra_gr_clock", "cuda_sm_percentage")


def refusal(what: str, advice: str) -> Unsupported:
    return Unsupported(f"tunefarm does not support {what}: {advice}")


def refuse_name(name: str) -> NoReturn:
    """Stands in for what the package lacks, with advice where Kernel Tuner's package has it."""
    if name in NAMES_LEFT_OUT:
        raise refusal(f"`{name}`", NAMES_LEFT_OUT[name])
    raise AttributeError(f"module 'tunefarm' has no attribute {name!r}")


def refuse_left_out(platform: int, texmem_args: Any, others: Mapping[str, Any], known: Collection[str]) -> None:
    """Raises for the arguments that have no counterpart, and for any of `others` that is not `known`."""
    if platform:
        raise refusal("`platform`", "`device` counts through all platforms, as `tunefarm devices` lists them")
    if texmem_args:
        raise refusal("`texmem_args`", "read the array through a pointer, or tune the host program as a command")
    for name in others:
        if name not in known:
            raise refusal(f"`{name}`", "it is no argument that we know")


def refuse_device_settings(parameters: Collection[str]) -> None:
    for name in parameters:
        if name.startswith(DEVICE_SETTINGS):
            raise refusal(f"the parameter `{name}`", "a device's settings are left alone; set them, and then tune")
