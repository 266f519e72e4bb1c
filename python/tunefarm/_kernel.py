"""Launches a bundle's tuned kernel in this process, through the runtime library."""

import ctypes
import json
import operator
import os
import weakref
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ._arrays import ANY_DEVICE, Need, cuda_stream, queue_handle
from ._binding import BAD_ARGUMENT, ChoiceFields, Size, check, library
from ._errors import BadInput
from ._launch_function import LaunchFunctions, Parameter
from ._torch_operator import define_operator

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


def _describe(handle: ctypes.c_void_p, sizes: "ctypes.Array[Size]") -> Any:
    text = ctypes.c_char_p()
    check(library().tunefarm_describe(handle, sizes, len(sizes), ctypes.byref(text)))
    return json.loads(text.value or b"")


@dataclass(frozen=True, slots=True)
class _AtSizes:
    """All of a launch that depends only on its sizes."""

    sizes: "ctypes.Array[Size]"
    address: int  # of the sizes
    needs: list[Need]  # one for each parameter


class _KnownSizes(dict[tuple[int, ...], _AtSizes]):
    """It asks the library about the sizes that it lacks."""

    def __init__(self, handle: ctypes.c_void_p, parameters: Sequence[Parameter]) -> None:
        self._handle = handle
        self._parameters = parameters

    def __missing__(self, key: tuple[int, ...]) -> _AtSizes:
        sizes = {parameter.name: size for parameter, size in zip(self._parameters, key)}
        if not all(0 <= size < 1 << 63 for size in key):
            raise BadInput(f"sizes are from 0 to 2**63 - 1, not {sizes}")
        listed = (Size * len(key))(*(Size(name.encode(), size) for name, size in sizes.items()))
        counts = {each["name"]: each.get("count", 0) for each in _describe(self._handle, listed)["arguments"]}
        needs = [Need(each.name, each.type, counts.get(each.name, 0)) for each in self._parameters]
        if len(self) >= _MOST_SIZES_KEPT:
            self.clear()
        return self.setdefault(key, _AtSizes(listed, ctypes.addressof(listed), needs))


class Kernel:
    """One problem of a bundle. A call chooses the variant for its device and sizes, and launches it."""

    def __init__(self, bundle: "str | os.PathLike[str]", problem: str | None = None) -> None:
        self._handle = ctypes.c_void_p()
        check(library().tunefarm_open(os.fsencode(bundle), problem and problem.encode(), ctypes.byref(self._handle)))
        self._interface = _describe(self._handle, (Size * 0)())
        self.name: str = self._interface["name"]
        self.backend: str = self._interface["backend"]
        self.sizes: tuple[str, ...] = tuple(self._interface["sizes"])

        # A scalar that has a size's name follows that size.
        required = {each["name"] for each in self._interface["arguments"] if each.get("required")}
        parameters = [Parameter(name, "size", "int64", name in required) for name in self.sizes]
        for each in self._interface["arguments"]:
            if each["name"] not in self.sizes:
                parameters.append(Parameter(each["name"], each["use"], each["type"], each["name"] in required))
        self._parameters = parameters
        self._opened_with = (os.path.abspath(bundle), problem)
        self._at_sizes = _KnownSizes(self._handle, parameters)
        self._functions = LaunchFunctions(self._handle.value or 0, self.name, self.backend, parameters, self._at_sizes)
        # A running call holds the functions, if not the kernel. At exit, the drivers may be gone before either is.
        weakref.finalize(self._functions, library().tunefarm_close, self._handle).atexit = False

    def __repr__(self) -> str:
        return (
            f"<tunefarm.Kernel {self.name}({', '.join(each.keyword for each in self._parameters)}) for {self.backend}>"
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy opens the bundle again."""
        return Kernel, self._opened_with

    if TYPE_CHECKING:

        def __call__(self, on: Any = None, wait_for: Iterable[Any] = (), /, **values: Any) -> Any:
            """Enqueues the kernel with its sizes and arguments, and does not wait for it.

            `on` is a queue or a stream, by default that of the arrays. With OpenCL it returns the launch's event.
            """
    else:
        # Python then calls the generated function itself, with no frame in between.
        __call__ = property(operator.attrgetter("_functions.latest"))

    def choose(self, on: Any = None, /, **sizes: int) -> Choice:
        """Returns what would run on a queue or a stream, and builds it."""
        if sizes.keys() != set(self.sizes):
            raise TypeError(f"{self.name} has the sizes {list(self.sizes)}, not {list(sizes)}")
        listed = self._at_sizes[tuple(operator.index(sizes[name]) for name in self.sizes)].sizes
        found = ctypes.POINTER(ChoiceFields)()
        rest = (listed, len(listed), ctypes.byref(found))
        if self.backend != "cuda":
            check(library().tunefarm_choose(self._handle, queue_handle(on), *rest))
        else:
            self._choose_with_cuda(on, rest)
        fields = found.contents
        texts = (getattr(fields, name).decode(errors="replace") for name in ("config", "match", "stale", "explanation"))
        config, match, stale, explanation = texts
        loss = fields.expected_loss if fields.expected_loss >= 0 else None
        flags = (bool(fields.size_was_tuned), bool(fields.is_verified), bool(fields.is_pinned))
        return Choice(config, match, stale, explanation, loss, *flags)

    def _choose_with_cuda(self, on: Any, rest: tuple[Any, ...]) -> None:
        """A default stream is that of the thread's current device, or of the first if the thread has none."""
        stream, device = cuda_stream(on, None, {getattr(on, "device_index", ANY_DEVICE)})
        if device == ANY_DEVICE:
            status = library().tunefarm_cuda_choose(self._handle, stream, *rest)
            if status != BAD_ARGUMENT or stream:
                return check(status)
        check(library().tunefarm_cuda_choose_on(self._handle, max(device, 0), stream, *rest))

    def torch_operator(self, name: str) -> Any:
        """Registers the kernel as a PyTorch operator, such as "mylib::gemm", which torch.compile can trace."""
        if self.backend != "cuda":
            raise BadInput(f"'{self.name}' is for {self.backend}, and an operator of PyTorch needs CUDA")
        return define_operator(name, self, self._parameters)
