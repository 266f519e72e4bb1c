"""What a launch needs of the arrays and streams of PyTorch, CuPy and PyOpenCL, none of which is imported here."""

import functools
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ._errors import BadInput

_OWN_TYPE_NAMES = {"float16": "half", "float8_e4m3fn": "float8_e4m3", "bool": "uint8"}

# An array's address or cl_mem, its type as a problem file names it, and its elements. A bare buffer tells neither.
Memory = tuple[int, str | None, int | None]


class CudaStream(NamedTuple):
    handle: int
    device: int | None  # Without one, a default stream is that of the thread's current context.


@functools.cache
def _type_name(dtype: Any) -> str:
    name = str(np.dtype(dtype) if isinstance(dtype, str) else dtype).removeprefix("torch.")
    return _OWN_TYPE_NAMES.get(name, name)


def _not_contiguous(name: str) -> BadInput:
    return BadInput(f"'{name}' is not contiguous in row-major order; pass a copy, or a flat view of its memory")


def _is_tensor(kind: type) -> bool:
    return "torch" in sys.modules and issubclass(kind, sys.modules["torch"].Tensor)


def _is_from(package: str, kind: type) -> bool:
    return any(base.__module__.partition(".")[0] == package for base in kind.__mro__)


def _of_tensor(name: str, tensor: Any) -> Memory:
    if not tensor.is_contiguous():
        raise _not_contiguous(name)
    if tensor.is_neg():
        raise BadInput(f"'{name}' is a negated view; pass its resolve_neg()")
    return tensor.data_ptr(), _type_name(tensor.dtype), tensor.numel()


def _of_cuda_array(name: str, array: Any) -> Memory:
    described = array.__cuda_array_interface__
    count = 1
    step = np.dtype(described["typestr"]).itemsize
    for axis, extent in reversed(list(enumerate(described["shape"]))):
        if described.get("strides") and extent > 1 and described["strides"][axis] != count * step:
            raise _not_contiguous(name)
        count *= extent
    return described["data"][0], _type_name(described["typestr"]), count


def _of_opencl_array(name: str, array: Any) -> Memory:
    if not array.flags.c_contiguous:
        raise _not_contiguous(name)
    if array.offset:
        raise BadInput(f"'{name}' does not begin where its buffer does; pass a copy")
    return array.base_data.int_ptr if array.size else 0, _type_name(array.dtype), array.size


def _of_opencl_buffer(name: str, buffer: Any) -> Memory:
    return buffer.int_ptr, None, None


@functools.cache
def reader_for(backend: str, kind: type) -> Callable[[str, Any], Memory]:
    """Returns the function that reads an array of this class for a kernel of this back end."""
    if backend == "cuda":
        if _is_tensor(kind):
            return _of_tensor
        if hasattr(kind, "__cuda_array_interface__"):
            return _of_cuda_array
    elif _is_from("pyopencl", kind):
        return _of_opencl_buffer if hasattr(kind, "int_ptr") else _of_opencl_array

    def refuse(name: str, value: Any) -> Memory:
        wanted = "a PyTorch tensor or a CuPy array" if backend == "cuda" else "a PyOpenCL array or buffer"
        raise BadInput(f"'{name}' is a buffer, and needs {wanted} on the device, not a {kind.__name__}")

    return refuse


def device_of(name: str, array: Any) -> int | None:
    """Returns the ordinal of the CUDA device that an array lies on, if the array tells it."""
    if not _is_tensor(type(array)):
        return int(array.device.id) if _is_from("cupy", type(array)) else None
    if not array.is_cuda:
        raise BadInput(f"'{name}' is on the device '{array.device}', and the kernel is for CUDA")
    return int(array.get_device())


def cuda_stream(given: Any, array: Any, device: int | None) -> CudaStream:
    """Returns the stream that was given, or else the one on which the array's library would work now."""
    if given is None and _is_tensor(type(array)):
        given = sys.modules["torch"].cuda.current_stream(device)
    elif given is None and _is_from("cupy", type(array)):
        given = sys.modules["cupy"].cuda.get_current_stream(device)
    elif given is None:
        given = getattr(array, "__cuda_array_interface__", {}).get("stream") or 0

    handle = given if isinstance(given, int) else getattr(given, "cuda_stream", getattr(given, "ptr", None))
    if handle is None:
        raise BadInput(f"expected a stream of PyTorch or CuPy, or its handle, not a {type(given).__name__}")
    return CudaStream(handle, device)
