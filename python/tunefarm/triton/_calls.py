"""One call of a kernel: how each configuration would launch in it, and what a worker needs to repeat it."""

import copy
import hashlib
import pickle
from collections.abc import Mapping
from typing import Any

import torch

from .._errors import BadInput
from .._tensors.calls import CallPacker, PackedCall, all_tensors_in, is_descriptor
from .._tensors.pickling import pickled
from .._tensors.spaces import voters_among
from ..adapter.tensors.descriptions import ConfigKey, Launch
from ..adapter.tensors.kernels import keywords_for
from ..adapter.tensors.protocol import text_of
from ._configs import Listed
from ._kernel import Kernel

SPECIALIZED_ALIGNMENT = 16
PLAIN_TYPES = (bool, int, float, str, type(None))


def _without_memory(value: Any) -> Any:
    """Returns a stand-in that a hook can change without touching the caller's tensors."""
    if is_descriptor(value):
        value = copy.copy(value)
        vars(value).update({name: _without_memory(each) for name, each in vars(value).items()})
        return value
    if isinstance(value, torch.Tensor):
        return value.detach().to("meta")
    return copy.copy(value) if type(value) is list else value


def _fields_of(descriptor: Any) -> dict[str, Any]:
    fields = {name: each for name, each in vars(descriptor).items() if name != "base"}
    return {name: tuple(each) if isinstance(each, torch.Size) else each for name, each in fields.items()}


def _specialization_of(value: Any) -> Any:
    """Returns what Triton may compile differently for, of an argument that is no constexpr."""
    if is_descriptor(value):
        return _specialization_of(value.base), value.block_shape
    if hasattr(value, "data_ptr"):
        return value.dtype, value.data_ptr() % SPECIALIZED_ALIGNMENT == 0
    if isinstance(value, tuple):
        return [_specialization_of(each) for each in value]
    if type(value) is int:
        return value == 1, value % SPECIALIZED_ALIGNMENT == 0, value.bit_length() // 32
    return type(value) if isinstance(value, bool | float) else value


def _digest_of(value: Any) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


class KernelCall:
    def __init__(
        self, kernel: Kernel, args: tuple[Any, ...], kwargs: Mapping[str, Any], is_traced: bool = False
    ) -> None:
        self.kernel, self.args, self.kwargs = kernel, args, kwargs
        self._is_traced = is_traced  # by torch.compile, whose tensors have no memory
        self.arguments = {**dict(zip(kernel.parameters, args)), **kwargs}
        self._grid = self.arguments.pop("grid", None)
        self._is_warmup = bool(self.arguments.pop("warmup", False))
        self.name = kernel.problem_name(self.arguments)
        self.sizes = kernel.sizes_in(self.arguments)
        self._devices = {tensor.device.type for tensor in all_tensors_in(self.arguments)}
        self._descriptors = [name for name, value in self.arguments.items() if is_descriptor(value)]
        self._defaults = {
            name: each.default for name, each in kernel.parameters.items() if each.default is not each.empty
        }

    @property
    def is_only_described(self) -> bool:
        """Returns whether it has tensors without memory, so that it can be recorded, and not launched."""
        return "meta" in self._devices

    @property
    def gpu(self) -> int | None:
        """Returns the GPU on which Triton would launch it."""
        is_on_gpu = not self.kernel.is_interpreted and ("cuda" in self._devices or torch.cuda.is_initialized())
        return torch.cuda.current_device() if is_on_gpu else None

    def require_device(self) -> None:
        if not self.kernel.is_interpreted and self._devices.isdisjoint(("cuda", "meta")):
            raise BadInput(
                f"'{self.kernel.name}' has no tensor on a CUDA or ROCm device. To run it on a CPU, set "
                "TRITON_INTERPRET=1 before Triton is imported"
            )

    def can_be_measured(self, config: Any) -> bool:
        """A warm-up has no tensors, a graph's capture must not wait for the device, and an empty grid does nothing."""
        if self._is_warmup or (self.gpu is not None and torch.cuda.is_current_stream_capturing()):
            return False
        return 0 not in self.launch_of(config).grid

    def launch_of(self, config: Any) -> Launch:
        """Calls the configuration's hook, the heuristics and the grid, as Triton would before a launch."""
        keywords = config.all_kwargs()
        if twice := keywords.keys() & self.arguments.keys():
            raise BadInput(f"'{self.kernel.name}' gets {', '.join(sorted(twice))} from its call and its configurations")
        try:
            launch = Launch(keywords, (), self._descriptors_after(config))
            named = keywords_for(launch, self.arguments) | {"grid": self._grid, "warmup": False}
            for heuristics in self.kernel.heuristics:
                for name, heuristic in heuristics.items():
                    named[name] = keywords[name] = heuristic(dict(named))
            grid = self._grid(self._defaults | named) if callable(self._grid) else self._grid
            return Launch(keywords, tuple(map(int, grid or ())), launch.descriptors)
        except Exception as error:
            return Launch({}, (), {}, text_of(error))

    def _descriptors_after(self, config: Any) -> dict[str, dict[str, Any]]:
        """A hook sets the block shapes of tensor descriptors, which a compiler must know."""
        if not (config.pre_hook and self._descriptors):
            return {}
        named = {name: _without_memory(value) for name, value in self.arguments.items()}
        config.pre_hook(named | config.all_kwargs())
        return {name: _fields_of(named[name]) for name in self._descriptors}

    def fits(self, config: Any) -> bool:
        """Compiles and loads a configuration that was not measured in such a call, to learn whether it can run."""
        if self._is_traced:
            return True
        launch = self.launch_of(config)
        if launch.error or self.gpu is None or self.is_only_described:
            return not launch.error
        try:
            self.kernel.function.run(grid=None, warmup=True, **keywords_for(launch, self.arguments))._init_handles()
        except Exception:
            return False
        return True

    def packed(self, allowed: Listed) -> PackedCall:
        launches = {key: self.launch_of(each.config) for key, each in allowed.items()}
        hooks = {key: each.config.pre_hook for key, each in allowed.items() if each.config.pre_hook}
        specialization = self._specialization()
        packer = CallPacker(self.arguments, self.kernel.rules.keep, self.kernel.rules.fill)
        description, contents, inputs = packer.finish(
            self.sizes,
            arguments=packer.pickled_arguments(),
            launches=_pickled_launches(launches),
            hooks=packer.pickled(hooks, "a configuration's pre_hook"),
            specialization=specialization,
        )
        if self.kernel.heuristics or self._descriptors:
            shapes = [[fields["block_shape"] for fields in each.descriptors.values()] for each in launches.values()]
            specialization = _digest_of((specialization, [each.keywords for each in launches.values()], shapes))
        labels = [each.label for each in allowed.values()]
        return PackedCall(self.sizes, description, contents, inputs, voters_among(labels), labels, specialization)

    def _specialization(self) -> str:
        """Returns a text that two calls share only if Triton compiles the same programs for them."""
        parameters = self.kernel.parameters

        def is_constant(name: str) -> bool:
            return name not in parameters or "constexpr" in str(parameters[name].annotation)

        return _digest_of(
            [(name, each if is_constant(name) else _specialization_of(each)) for name, each in self.arguments.items()]
        )


def _pickled_launches(launches: Mapping[ConfigKey, Launch]) -> bytes:
    """Thousands of plain launches take far less time in Python's own pickler."""
    is_plain = all(type(value) in PLAIN_TYPES for each in launches.values() for value in each.keywords.values())
    return pickle.dumps(launches) if is_plain else pickled(launches, "a value of a configuration or a heuristic")
