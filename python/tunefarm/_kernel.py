"""Launches a bundle's tuned kernel in this process, through the runtime library."""

import ctypes
import functools
import json
import operator
import os
import struct
import sys
import weakref
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from ._arrays import cuda_stream, device_of, reader_for
from ._binding import ChoiceFields, Size, check, library
from ._errors import BadInput
from ._torch_operator import define_operator

# These pack a tunefarm_argument: its name's address, its kind and its value.
_WITH_BITS, _WITH_WHOLE, _WITH_REAL = (struct.Struct(f"PI{value}").pack for value in "Qqd")
_OPENCL_BUFFER, _SIGNED, _UNSIGNED, _REAL, _CUDA_BUFFER = range(1, 6)
_MOST_SIZES_KEPT = 4096


@dataclass(frozen=True)
class Choice:
    """What runs on a device at a size. docs/runtime.md explains the fields."""

    config: str
    match: str
    stale: str
    explanation: str
    expected_loss: float | None
    size_tuned: bool
    verified: bool
    pinned: bool


class _Argument(NamedTuple):
    c_name: int  # the address of its name
    type: str
    use: str  # "scalar", "read" or "written"
    elements: int


class _AtSizes(NamedTuple):
    """All of a launch that depends only on its sizes."""

    sizes: "ctypes.Array[Size]"
    arguments: dict[str, _Argument]


class Kernel:
    """One problem of a bundle. A call chooses the variant for its device and sizes, and launches it."""

    def __init__(self, bundle: "str | os.PathLike[str]", problem: str | None = None) -> None:
        self._handle = ctypes.c_void_p()
        check(library().tunefarm_open(os.fsencode(bundle), problem and problem.encode(), ctypes.byref(self._handle)))
        # At exit, the drivers may be gone before the kernel is.
        weakref.finalize(self, library().tunefarm_close, self._handle).atexit = False

        self._interface = self._describe((Size * 0)())
        self.name: str = self._interface["name"]
        self.backend: str = self._interface["backend"]
        self.sizes: tuple[str, ...] = tuple(self._interface["sizes"])
        self._c_names = {
            each["name"]: ctypes.create_string_buffer(each["name"].encode()) for each in self._interface["arguments"]
        }
        self._buffer_kind = _CUDA_BUFFER if self.backend == "cuda" else _OPENCL_BUFFER
        self._known_sizes: dict[tuple[Any, ...], _AtSizes] = {}

    def __repr__(self) -> str:
        others = [name for name in self._c_names if name not in self.sizes]
        return f"<tunefarm.Kernel {self.name}({', '.join([*self.sizes, *others])}) for {self.backend}>"

    def __call__(self, on: Any = None, wait_for: Iterable[Any] = (), /, **values: Any) -> Any:
        """Enqueues the kernel with its sizes and arguments, and does not wait for it.

        `on` is a queue or a stream, by default that of the arrays. With OpenCL it returns the launch's event.
        """
        at = self._at_sizes(values)
        packed = []
        arrays = []
        for name, value in values.items():
            argument = at.arguments.get(name)
            if argument is None:
                raise TypeError(f"{self!r} has no size or argument '{name}'")
            if argument.use == "scalar":
                packed.append(_scalar(name, argument, value))
                continue
            address, type_name, count = reader_for(self.backend, value.__class__)(name, value)
            if count is not None:
                if type_name != argument.type or count < argument.elements:
                    raise BadInput(
                        f"'{name}' has {count} of {type_name}, but needs {argument.elements} of {argument.type}"
                    )
                arrays.append((name, value, argument.use))
            packed.append(_WITH_BITS(argument.c_name, self._buffer_kind, address))

        if self._buffer_kind == _CUDA_BUFFER:
            return self._launch_with_cuda(on, at, packed, arrays)
        return self._launch_with_opencl(on, wait_for, at, packed, arrays)

    def choose(self, on: Any = None, /, **sizes: int) -> Choice:
        """Returns what would run on a queue or a stream, and builds it."""
        listed = self._at_sizes(sizes).sizes
        if sizes:
            raise TypeError(f"{self!r} has no size '{next(iter(sizes))}'")
        found = ctypes.POINTER(ChoiceFields)()
        rest = (listed, len(listed), ctypes.byref(found))
        if self.backend != "cuda":
            check(library().tunefarm_choose(self._handle, _queue_handle(on), *rest))
        elif (device := getattr(on, "device_index", None if on else 0)) is not None:
            check(library().tunefarm_cuda_choose_on(self._handle, device, cuda_stream(on, None, device).handle, *rest))
        else:
            check(library().tunefarm_cuda_choose(self._handle, cuda_stream(on, None, None).handle, *rest))
        fields = found.contents
        texts = (getattr(fields, name).decode(errors="replace") for name in ("config", "match", "stale", "explanation"))
        config, match, stale, explanation = texts
        loss = fields.expected_loss if fields.expected_loss >= 0 else None
        flags = (bool(fields.size_was_tuned), bool(fields.is_verified), bool(fields.is_pinned))
        return Choice(config, match, stale, explanation, loss, *flags)

    def torch_operator(self, name: str) -> Any:
        """Registers the kernel as a PyTorch operator, such as "mylib::gemm", which torch.compile can trace."""
        if self.backend != "cuda":
            raise BadInput(f"'{self.name}' is for {self.backend}, and an operator of PyTorch needs CUDA")
        return define_operator(name, self, self._interface)

    def _describe(self, sizes: "ctypes.Array[Size]") -> Any:
        text = ctypes.c_char_p()
        check(library().tunefarm_describe(self._handle, sizes, len(sizes), ctypes.byref(text)))
        return json.loads(text.value or b"")

    def _at_sizes(self, values: dict[str, Any]) -> _AtSizes:
        """Takes the sizes out of a call's values. A scalar of the same name follows its size."""
        try:
            key = tuple([operator.index(values.pop(name)) for name in self.sizes])
        except KeyError as error:
            raise TypeError(f"{self!r} needs the size {error}") from None
        if known := self._known_sizes.get(key):
            return known

        if not all(0 <= size < 1 << 63 for size in key):
            raise BadInput(f"sizes are from 0 to 2**63 - 1, not {dict(zip(self.sizes, key))}")
        listed = (Size * len(key))(*(Size(name.encode(), size) for name, size in zip(self.sizes, key)))
        arguments = {
            each["name"]: _Argument(
                ctypes.addressof(self._c_names[each["name"]]), each["type"], each["use"], each.get("count", 0)
            )
            for each in self._describe(listed)["arguments"]
        }
        if len(self._known_sizes) >= _MOST_SIZES_KEPT:
            self._known_sizes.clear()
        return self._known_sizes.setdefault(key, _AtSizes(listed, arguments))

    def _launch_with_cuda(self, on: Any, at: _AtSizes, packed: list[bytes], arrays: list[tuple[str, Any, str]]) -> None:
        devices = {device_of(name, array) for name, array, _ in arrays} - {None}
        if len(devices) > 1:
            raise BadInput(f"the arrays lie on several devices: {sorted(map(str, devices))}")
        stream = cuda_stream(on, arrays[0][1] if arrays else None, devices.pop() if devices else None)
        rest = (stream.handle, at.sizes, len(at.sizes), b"".join(packed), len(packed))
        if stream.device is None:
            check(library().tunefarm_cuda_launch(self._handle, *rest))
        else:
            check(library().tunefarm_cuda_launch_on(self._handle, stream.device, *rest))

    def _launch_with_opencl(
        self, on: Any, wait_for: Iterable[Any], at: _AtSizes, packed: list[bytes], arrays: list[tuple[str, Any, str]]
    ) -> Any:
        """Waits for the arrays' pending events, and adds its own to those that it writes, as PyOpenCL does."""
        waits = [*wait_for]
        for _, array, _ in arrays:
            waits += array.events
        queue = _queue_handle(arrays[0][1].queue if on is None and arrays else on)
        handles = struct.pack(f"{len(waits)}P", *[event.int_ptr for event in waits]) if waits else None
        done = ctypes.c_void_p()
        rest = (b"".join(packed), len(packed), handles, len(waits), done)
        check(library().tunefarm_launch(self._handle, queue, at.sizes, len(at.sizes), *rest))
        event = _event_maker()(done.value, False)
        for _, array, use in arrays:
            if use == "written":
                array.add_event(event)
        return event


@functools.cache
def _event_maker() -> Any:
    return sys.modules["pyopencl"].Event.from_int_ptr


def _queue_handle(queue: Any) -> int:
    if type(queue).__name__ != "CommandQueue":
        raise BadInput("give a PyOpenCL queue first, as in kernel(queue, n=...), or arrays that have one")
    return int(queue.int_ptr)


def _scalar(name: str, argument: _Argument, value: Any) -> bytes:
    try:
        if not hasattr(value, "__index__"):
            return _WITH_REAL(argument.c_name, _REAL, value)
        if value < 0:
            return _WITH_WHOLE(argument.c_name, _SIGNED, value)
        return _WITH_BITS(argument.c_name, _UNSIGNED, value)
    except (struct.error, TypeError, ValueError, RuntimeError):
        raise BadInput(f"'{name}' is a scalar of {argument.type}, and cannot be {value!r}") from None
