"""Tuning a callable whose arguments are PyTorch tensors."""

import hashlib
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from .._arguments import Keep, Output, SizedArguments
from .._campaign import Options, PathLike
from .._errors import BadInput
from .._results import Result
from ..adapter.tensors.descriptions import Checks, Subject
from .calls import CallPacker, PackedCall, all_tensors_in
from .local import kind_of_device, on_current_gpu, releases, temporary_folder, variables_for_workers
from .pickling import pickled
from .recording import Heading, Recording
from .spaces import drawn_voters

TIMERS = ("events", "graph")


def _unwrapped(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """An Output becomes a tensor on the device of the others."""
    values = {name: each.array if isinstance(each, Keep) else each for name, each in arguments.items()}
    device = next((each.device for each in all_tensors_in(values) if each.device.type != "cpu"), "cpu")
    for name, each in values.items():
        if isinstance(each, Output):
            dtype = each.dtype if isinstance(each.dtype, torch.dtype) else getattr(torch, np.dtype(each.dtype).name)
            values[name] = torch.zeros(np.atleast_1d(each.shape).tolist(), dtype=dtype, device=device)
        elif isinstance(each, np.ndarray):
            raise BadInput(f"'{name}' is a NumPy array, and other arguments are PyTorch tensors; give one kind")
    return values


def _is_interpreting() -> bool:
    return "triton" in releases() and bool(__import__("triton").knobs.runtime.interpret)


@dataclass(frozen=True)
class TensorFunction:
    function: Callable[..., Any]
    name: str
    keys: dict[str, Any]  # of the problem file: its parameters, constraints and work
    default: Mapping[str, Any] | None
    reference: Callable[..., Any] | None
    fill: Mapping[str, Callable[..., Any]]
    constant: Collection[str]
    checks: Checks
    timer: str

    def tune(self, sized: SizedArguments, options: Options, python: PathLike | None) -> Result:
        first = _unwrapped(sized.first)
        tensors = all_tensors_in(first)
        is_on_gpu = any(each.device.type != "cpu" for each in tensors)
        self._check_choices(first, is_on_gpu)
        variables = variables_for_workers(_is_interpreting(), options, python)
        subject = self._subject(first, is_on_gpu, options.get("cache") == "cold")
        with temporary_folder() as folder:
            recording = Recording.begin(folder, self._heading(subject), subject)
            for point, arguments in zip(sized.points, sized):
                recording.add(self._packed(point, arguments), is_tuned=point in sized.tuned)
            gpu = next((each.device.index for each in tensors if each.is_cuda), None)
            return recording.tune(on_current_gpu(options, gpu), python, variables)

    def _check_choices(self, arguments: Mapping[str, Any], is_on_gpu: bool) -> None:
        if self.timer not in TIMERS:
            raise BadInput(f"`timer` is 'events' or 'graph', and not '{self.timer}'")
        if self.timer == "graph" and not is_on_gpu:
            raise BadInput("timer='graph' needs tensors on a GPU")
        for name, values in self.keys["parameters"].items():
            if not isinstance(values, list) or not values:
                raise BadInput(f"list the values of '{name}'")
        for name in (*self.checks.unchecked, *self.fill, *self.constant):
            if name.partition("[")[0].partition(".")[0] not in arguments:
                raise BadInput(f"'{name}' is none of the arguments, {list(arguments)}")

    def _subject(self, arguments: Mapping[str, Any], is_on_gpu: bool, has_cold_cache: bool) -> Subject:
        functions = pickled({"reference": self.reference, "fill": dict(self.fill)}, "`reference` or `fill`")
        code = CallPacker(arguments, (), ()).pickled(self.function, "the function")
        # Any callable may use tensor cores for float32, as cuDNN and Triton do by default.
        checks = replace(self.checks, may_use_tf32=is_on_gpu)
        version = hashlib.sha256(code + functions + repr((releases(), checks, self.timer)).encode()).hexdigest()[:32]
        return Subject(version, releases(), is_on_gpu, checks, self.timer, has_cold_cache, None, functions)

    def _heading(self, subject: Subject) -> Heading:
        return Heading(
            name=self.name,
            version=subject.version,
            parameters=self.keys["parameters"],
            packages=subject.packages,
            device=kind_of_device(subject.is_on_gpu),
            is_kernel=False,
            is_interpreted=_is_interpreting(),
            has_reference=self.reference is not None,
            default=None if self.default is None else dict(self.default),
            keys={name: each for name, each in self.keys.items() if name != "parameters"},
        )

    def _packed(self, sizes: dict[str, int], arguments: Mapping[str, Any]) -> PackedCall:
        kept = [*self.constant, *(name for name, each in arguments.items() if isinstance(each, Keep))]
        packer = CallPacker(_unwrapped(arguments), kept, self.fill)
        description, contents, inputs = packer.finish(sizes, arguments=packer.pickled_arguments(self.function))
        has_vote = self.reference is None
        voters = drawn_voters(self.keys["parameters"], self.keys["constraints"], sizes) if has_vote else []
        return PackedCall(sizes, description, contents, inputs, voters)
