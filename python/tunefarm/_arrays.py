"""What a launch needs of the arrays and streams of PyTorch, CuPy and PyOpenCL, none of which is imported here."""

import functools
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ._errors import BadInput

_OWN_TYPE_NAMES = {"float16": "half", "float8_e4m3fn": "float8_e4m3", "bool": "uint8"}
# With this for a device, a default stream is that of the thread's current context.
ANY_DEVICE = -1


@dataclass(slots=True)
class Need:
    """What a buffer must hold at some sizes."""

    name: str
    type: str
    elements: int
    accepted_dtype: Any = None  # A repeated call compares this alone, and not the type's name.

    def check(self, dtype: Any, count: int, is_contiguous: bool) -> None:
        if dtype is self.accepted_dtype and count >= self.elements and is_contiguous:
            return
        if not is_contiguous:
            raise BadInput(f"'{self.name}' is not contiguous in row-major order; pass a copy, or a flat view of it")
        found = str(dtype).removeprefix("torch.")
        found = _OWN_TYPE_NAMES.get(found, found)
        if count < self.elements or found != self.type:
            raise BadInput(f"'{self.name}' has {count} of {found}, but needs {self.elements} of {self.type}")
        self.accepted_dtype = dtype


class ArrayKind(NamedTuple):
    """How one library's arrays are read."""

    address: Callable[[Any, Need], int]  # It refuses an array that does not meet the need.
    device: Callable[[Any], int] = lambda array: ANY_DEVICE
    stream: Callable[[Any, int], int] = lambda array, device: 0  # the one on which its library would work now
    note_write: Callable[[Any], None] | None = None


def _no_buffer(name: str, wanted: str, given: type) -> BadInput:
    return BadInput(f"'{name}' is a buffer, and needs {wanted} on the device, not a {given.__name__}")


def _address_of_tensor(tensor: Any, need: Need) -> Any:
    need.check(tensor.dtype, tensor.numel(), tensor.is_contiguous())
    if not tensor.is_cuda:
        raise BadInput(f"'{need.name}' is on the device '{tensor.device}', and the kernel is for CUDA")
    if tensor.is_neg():
        raise BadInput(f"'{need.name}' is a negated view; pass its resolve_neg()")
    return tensor.data_ptr()


def _address_of_cupy_array(array: Any, need: Need) -> Any:
    need.check(array.dtype, array.size, array.flags.c_contiguous)
    return array.data.ptr


def _address_of_cuda_array(array: Any, need: Need) -> Any:
    described = getattr(array, "__cuda_array_interface__", None)
    if described is None:
        raise _no_buffer(need.name, "a PyTorch tensor or a CuPy array", type(array))
    dtype = np.dtype(described["typestr"])
    count, is_contiguous = 1, True
    for axis, extent in reversed(list(enumerate(described["shape"]))):
        if described.get("strides") and extent > 1 and described["strides"][axis] != count * dtype.itemsize:
            is_contiguous = False
        count *= extent
    need.check(dtype, count, is_contiguous)
    return described["data"][0]


def _address_of_opencl_array(array: Any, need: Need) -> Any:
    need.check(array.dtype, count := array.size, array.flags.c_contiguous)
    if array.offset:
        raise BadInput(f"'{need.name}' does not begin where its buffer does; pass a copy")
    try:
        return array.base_data.int_ptr if count else 0
    except AttributeError:
        raise BadInput(f"'{need.name}' lies in shared virtual memory; pass an array that has a Buffer") from None


def _is_from(package: str, kind: type) -> bool:
    return any(base.__module__.partition(".")[0] == package for base in kind.__mro__)


@functools.cache
def _cuda_kind(given: type) -> ArrayKind:
    if (torch := sys.modules.get("torch")) and issubclass(given, torch.Tensor):
        # Triton and torch.compile use this call too. torch.cuda.current_stream() would cost more than the launch.
        return ArrayKind(
            _address_of_tensor,
            torch.Tensor.get_device,
            lambda tensor, device: torch._C._cuda_getCurrentRawStream(device) if tensor.is_cuda else 0,
            # Autograd can then refuse a gradient that needs the old contents.
            torch.autograd.graph.increment_version,
        )
    if _is_from("cupy", given):
        current = sys.modules["cupy"].cuda.get_current_stream
        return ArrayKind(_address_of_cupy_array, lambda array: array.device.id, lambda _, device: current(device).ptr)
    return ArrayKind(
        _address_of_cuda_array,
        stream=lambda array, _: getattr(array, "__cuda_array_interface__", {}).get("stream") or 0,
    )


def array_kind(backend: str, name: str, given: type) -> ArrayKind | None:
    """Returns how to read a buffer of this class, or None for a bare one of PyOpenCL, which the library checks."""
    if backend == "cuda":
        return _cuda_kind(given)
    if not _is_from("pyopencl", given):
        raise _no_buffer(name, "a PyOpenCL array or buffer", given)
    return None if hasattr(given, "int_ptr") else ArrayKind(_address_of_opencl_array)


def cuda_stream(given: Any, array: Any, devices: set[int]) -> tuple[int, int]:
    """Returns the handle of the stream that was given, or else of the array's, and the device of all arrays."""
    devices.discard(ANY_DEVICE)
    if len(devices) > 1:
        raise BadInput(f"the arrays lie on several devices: {sorted(devices)}")
    device = devices.pop() if devices else ANY_DEVICE
    if given is None:
        return _cuda_kind(array.__class__).stream(array, device), device
    if device != ANY_DEVICE and getattr(given, "device_index", device) != device:
        raise BadInput(f"the arrays lie on device {device}, and the stream is of device {given.device_index}")

    handle = given if isinstance(given, int) else getattr(given, "cuda_stream", getattr(given, "ptr", None))
    if handle is None:
        raise BadInput(f"expected a stream of PyTorch or CuPy, or its handle, not a {type(given).__name__}")
    return handle, device


@functools.cache
def _is_queue(given: type) -> bool:
    return any(base.__name__ == "CommandQueue" for base in given.__mro__)


def queue_handle(given: Any, array: Any = None) -> Any:
    """Returns the handle of the queue that was given, or else of the array's."""
    queue = array.queue if given is None and array is not None else given
    if not _is_queue(queue.__class__):
        raise BadInput("give a PyOpenCL queue first, as in kernel(queue, n=...), or arrays that have one")
    return queue.int_ptr
