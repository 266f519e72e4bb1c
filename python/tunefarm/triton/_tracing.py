"""Choosing under torch.compile. It bypasses a tuner's `run`, and traces only its pruner, so the choice is made there.

The user's own pruners are traced too, so that a graph is compiled anew for sizes at which they leave other
configurations. The choice among those is a constant, which is made for the first sizes.
"""

import operator
import threading
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import torch
from triton import Config
from triton.runtime.autotuner import Autotuner

from .._tensors.spaces import Constraint

Function = TypeVar("Function", bound=Callable[..., Any])
# These give places in the kernel's `configs`. They get the arguments that matter, with a dtype for each tensor.
Allow = Callable[[dict[str, Any]], Sequence[int]]
Choose = Callable[[dict[str, Any], Sequence[int]], int | None]

_noted = threading.local()


def _constant(function: Function) -> Function:
    """Does what torch.compiler.assume_constant_result does, without importing the compiler, which takes seconds."""
    vars(function)["_dynamo_marked_constant"] = True
    return function


def _note_value(context: Any) -> None:
    value = context.get_local("value")
    _noted.value = value.as_fake().node.hint if value.is_dynamic() else value.as_python_constant()


@_constant
def _noted_value() -> Any:
    return _noted.value


def _present_value_of(value: Any) -> Any:
    """Returns what a dynamic size is in this call, without tying the graph to that."""
    from torch._dynamo.comptime import comptime

    if not isinstance(value, int):
        return value
    comptime(_note_value)
    return _noted_value()


def _with_tensors(described: tuple[tuple[str, bool, Any], ...]) -> dict[str, Any]:
    return {name: torch.empty(0, dtype=each, device="meta") if is_tensor else each for name, is_tensor, each in described}


def pruner_for_torch_compile(plain: Autotuner, constraints: Sequence[Constraint], allow: Allow, choose: Choose) -> Any:
    early_prune, perf_model, top_k = plain.early_config_prune, plain.perf_model, plain.configs_top_k
    keys = tuple(plain.keys)
    constrained = tuple(sorted({name for each in constraints for name in each.names}))

    @_constant
    def allowed_places(described: Any) -> tuple[int, ...]:
        return tuple(allow(_with_tensors(described)))

    @_constant
    def chosen_place(described: Any, places: tuple[int, ...]) -> int | None:
        return choose(_with_tensors(described), places)

    def prune(configs: list[Config], named_args: dict[str, Any], **kwargs: Any) -> list[Config]:
        from torch._higher_order_ops.triton_kernel_wrap import TritonHOPifier

        described = []
        for name, value in {**named_args, **kwargs}.items():
            if isinstance(value, torch.Tensor):
                described.append((name, True, value.dtype))
            elif name in constrained:
                described.append((name, False, operator.index(value) if isinstance(value, int) else value))
            elif name in keys:
                described.append((name, False, _present_value_of(value)))
        places = allowed_places(tuple(described))
        if early_prune or perf_model:
            candidates = [configs[place] for place in places]
            left = TritonHOPifier.do_prune_configs(None, early_prune, perf_model, top_k, candidates, named_args, kwargs)
            places = tuple(place for place in places if any(configs[place] is each for each in left))
            if len(places) < len(left):
                return left  # The pruner has made configurations of its own.
        place = chosen_place(tuple(described), places)
        return [configs[each] for each in places] if place is None else [configs[place]]

    return prune
