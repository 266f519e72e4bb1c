"""Memory with unmapped pages on both sides, so that a stray access faults."""

import contextlib
import ctypes
import mmap
from collections.abc import Iterator
from ctypes import byref, c_int, c_size_t, c_uint64, c_void_p
from types import SimpleNamespace

import torch

SPECIALIZED_ALIGNMENT = 16  # Triton's programs depend on an address's remainder by this.
GAP_BYTES = 64 << 20  # unmapped on each side, which costs only addresses


class NoFences(Exception):
    """This device or driver cannot leave pages unmapped."""


def _rounded_up(size: int, unit: int) -> int:
    return -(-size // unit) * unit


@contextlib.contextmanager
def _host_pages(size: int) -> Iterator[torch.Tensor]:
    size = _rounded_up(size, mmap.PAGESIZE)
    pages = mmap.mmap(-1, size + 2 * GAP_BYTES)
    memory = torch.frombuffer(pages, dtype=torch.uint8, count=size, offset=GAP_BYTES)
    for gap in (memory.data_ptr() - GAP_BYTES, memory.data_ptr() + size):
        if ctypes.CDLL(None).mprotect(c_void_p(gap), c_size_t(GAP_BYTES), 0) != 0:
            raise NoFences("mprotect is refused")
    yield memory


class _AllocationProperties(ctypes.Structure):
    """CUmemAllocationProp."""

    _fields_ = [
        *((name, c_int) for name in ("type", "handle_types", "location_type", "device")),
        ("security", c_void_p),
        ("flags", c_uint64),
    ]


@contextlib.contextmanager
def cuda_pages(size: int, device: int) -> Iterator[tuple[int, int]]:
    """Yields an address and a size, from CUDA's virtual memory management."""
    pinned, on_device, read_and_write, no_flags = 1, 1, 3, c_uint64(0)
    driver = ctypes.CDLL("libcuda.so.1")

    def call(name: str, *arguments: object) -> None:
        if status := getattr(driver, name)(*arguments):
            raise NoFences(f"{name} fails with error {status}")

    properties = _AllocationProperties(type=pinned, location_type=on_device, device=device)
    granularity, reserved, handle = c_size_t(), c_uint64(), c_uint64()
    call("cuMemGetAllocationGranularity", byref(granularity), byref(properties), 0)
    mapped = c_size_t(_rounded_up(size, granularity.value))
    whole = c_size_t(mapped.value + 2 * GAP_BYTES)
    with contextlib.ExitStack() as undo:
        call("cuMemAddressReserve", byref(reserved), whole, granularity, c_uint64(0), no_flags)
        undo.callback(driver.cuMemAddressFree, reserved, whole)
        call("cuMemCreate", byref(handle), mapped, byref(properties), no_flags)
        undo.callback(driver.cuMemRelease, handle)
        address = c_uint64(reserved.value + GAP_BYTES)
        call("cuMemMap", address, mapped, c_size_t(0), handle, no_flags)
        undo.callback(driver.cuMemUnmap, address, mapped)
        call("cuMemSetAccess", address, mapped, (c_int * 3)(on_device, device, read_and_write), c_size_t(1))
        yield address.value, mapped.value


@contextlib.contextmanager
def _device_pages(size: int, device: torch.device) -> Iterator[torch.Tensor]:
    if torch.version.hip:
        raise NoFences("pages are left unmapped only with CUDA")
    with cuda_pages(size, device.index) as (address, mapped):
        interface = {"shape": (mapped,), "typestr": "|u1", "data": (address, False), "version": 2}
        yield torch.as_tensor(SimpleNamespace(__cuda_array_interface__=interface), device=device)


@contextlib.contextmanager
def fenced_copy_of(memory: torch.Tensor, side: str) -> Iterator[torch.Tensor]:
    """The unmapped pages begin as near to the copy's `side`, "before" or "after", as its alignment allows."""
    size = len(memory) + SPECIALIZED_ALIGNMENT
    with _device_pages(size, memory.device) if memory.is_cuda else _host_pages(size) as pages:
        begin = memory.data_ptr() % SPECIALIZED_ALIGNMENT
        if side == "after":
            begin += (len(pages) - len(memory) - begin) // SPECIALIZED_ALIGNMENT * SPECIALIZED_ALIGNMENT
        yield pages[begin : begin + len(memory)].copy_(memory)
