"""A bundle's kernel as a custom operator of PyTorch."""

from collections.abc import Callable, Mapping
from typing import Any


def _parameters(interface: Mapping[str, Any]) -> dict[str, str]:
    """Returns the schema's declaration of each parameter: the buffers, the sizes, and then the scalars."""
    buffers, required, optional = {}, {}, {}
    for number, argument in enumerate(interface["arguments"]):
        name = argument["name"]
        kind = "int" if "int" in argument["type"] else "float"
        if argument["use"] != "scalar":
            buffers[name] = f"Tensor(a{number}!) {name}" if argument["use"] == "written" else f"Tensor {name}"
        elif name in interface["sizes"]:
            continue
        elif argument["required"]:
            required[name] = f"{kind} {name}"
        else:
            optional[name] = f"{kind}? {name}=None"
    return buffers | {size: f"SymInt {size}" for size in interface["sizes"]} | required | optional


def define_operator(name: str, kernel: Callable[..., Any], interface: Mapping[str, Any]) -> Any:
    """The operator writes its outputs in place, and returns nothing."""
    import torch

    parameters = _parameters(interface)

    def launch(*values: Any) -> None:
        kernel(**dict(zip(parameters, values)))

    written = [argument["name"] for argument in interface["arguments"] if argument["use"] == "written"]
    schema = f"({', '.join(parameters.values())}) -> ()"
    return torch.library.custom_op(name, launch, mutates_args=written, schema=schema)
