"""A bundle's kernel as a custom operator of PyTorch."""

from collections.abc import Callable, Sequence
from typing import Any

from ._launch_function import Parameter


def _declarations(parameters: Sequence[Parameter]) -> dict[str, str]:
    """Returns the schema's declaration of each keyword: the buffers, the sizes, and then the scalars."""
    buffers, sizes, required, optional = {}, {}, {}, {}
    for number, parameter in enumerate(parameters):
        name = parameter.keyword
        kind = "int" if "int" in parameter.type else "float"
        if parameter.use == "size":
            sizes[name] = f"SymInt {name}"
        elif parameter.use != "scalar":
            buffers[name] = f"Tensor(a{number}!) {name}" if parameter.use == "written" else f"Tensor {name}"
        elif parameter.is_required:
            required[name] = f"{kind} {name}"
        else:
            optional[name] = f"{kind}? {name}=None"
    return buffers | sizes | required | optional


def define_operator(name: str, kernel: Callable[..., Any], parameters: Sequence[Parameter]) -> Any:
    """The operator writes its outputs in place, and returns nothing."""
    import torch

    declarations = _declarations(parameters)

    def launch(*values: Any) -> None:
        kernel(**dict(zip(declarations, values)))

    written = [parameter.keyword for parameter in parameters if parameter.use == "written"]
    schema = f"({', '.join(declarations.values())}) -> ()"
    return torch.library.custom_op(name, launch, mutates_args=written, schema=schema)
