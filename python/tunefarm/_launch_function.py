"""Generates the function that launches a kernel, for the classes of the values that its caller passes.

A loop over the arguments would cost more than the driver's launch. So the classes are examined once, and a repeated
call runs straight through: it reads each value, packs them all, and calls the library with one pointer.
"""

import ctypes
import operator
import struct
import sys
from array import array
from collections.abc import Callable, Iterable, Mapping, Sequence
from keyword import iskeyword
from typing import Any, NamedTuple

from ._arrays import array_kind, cuda_stream, queue_handle
from ._binding import check, library
from ._errors import BadInput

# These are the formats of a tunefarm_packed_launch, and of a tunefarm_argument without its value.
_LAUNCH_FORMAT, _ARGUMENT_FORMAT = "PPqPNNN", "PI"
_OPENCL_BUFFER, _SIGNED, _UNSIGNED, _REAL, _CUDA_BUFFER = range(1, 6)
_handle_of = operator.attrgetter("int_ptr")

_HEAD = """
def launch(on=None, wait_for=(), /, {parameters}):
    if {a_class_differs}:
        return launch_for_other_classes(on, wait_for, [{values}])
    at = at_sizes[({sizes})]
"""
_PACKING = """
    try:
        call = pack(kernel, queue, device, at.address, {size_count}, {argument_count}, len(waits), {arguments})
    except Exception:
        check_scalars([{values}])
        raise
"""
_CUDA_SOURCE = f"""{_HEAD}
    queue, device = cuda_stream(on, {{first_array}}, {{devices}})
    if waits := wait_for or ():
        raise TypeError("with CUDA, let the stream wait for events")
    {_PACKING}
    check(-launch_packed(call))
    {{note_writes}}
"""
# It waits for the arrays' pending events, and adds its own to those that it writes, as PyOpenCL does.
_OPENCL_SOURCE = f"""{_HEAD}
    queue = on.int_ptr if type(on) is Queue else queue_handle(on, {{first_array}})
    device = -1
    waits = {{waits}}
    {_PACKING}
    result = launch_packed(call + pack_events(waits) if waits else call)
    if result < 0:
        check(-result)
    event = event_from(result, False)
    {{add_events}}
    return event
"""


class Parameter(NamedTuple):
    """A keyword of a call."""

    name: str
    use: str  # "size", "scalar", "read" or "written"
    type: str
    is_required: bool = False  # for a size, whether the scalar of its name must be given too

    @property
    def keyword(self) -> str:
        return self.name + "_" if iskeyword(self.name) else self.name


class LaunchFunctions:
    """A kernel's launch functions. Each is for one tuple of classes, in which None's marks what was left out."""

    def __init__(
        self, handle: int, title: str, backend: str, parameters: Sequence[Parameter], at_sizes: Mapping[Any, Any]
    ) -> None:
        self._handle = handle
        self._title = title
        self._backend = backend
        self._parameters = parameters
        self._at_sizes = at_sizes
        self._c_names = [ctypes.create_string_buffer(each.name.encode()) for each in parameters]
        self._by_classes: dict[tuple[type, ...], Callable[..., Any]] = {}
        self.latest = self._compiled(_HEAD, {"a_class_differs": "True", "sizes": ""}, {})

    def _launch_for_other_classes(self, on: Any, wait_for: Iterable[Any], values: Sequence[Any]) -> Any:
        classes = tuple(map(type, values))
        if classes not in self._by_classes:
            self._by_classes[classes] = self._generated(classes)
        launch = self.latest = self._by_classes[classes]
        return launch(on, wait_for, **{each.keyword: value for each, value in zip(self._parameters, values)})

    def _generated(self, classes: Sequence[type]) -> Callable[..., Any]:
        names: dict[str, Any] = {f"class{place}": each for place, each in enumerate(classes)}
        layout = _LAUNCH_FORMAT
        sizes, arguments, arrays = [], [], []
        for place, (parameter, given) in enumerate(zip(self._parameters, classes)):
            value = f"value{place}"
            if parameter.use == "size":
                if given is type(None):
                    raise TypeError(f"{self._title} needs the size '{parameter.name}'")
                sizes.append(f"{value}," if given is int else f"index({value}),")
                if not parameter.is_required:
                    continue
            if given is type(None):
                continue
            if parameter.use in ("size", "scalar"):
                kind, code = _scalar_format(parameter, given)
            else:
                kind, code = _CUDA_BUFFER if self._backend == "cuda" else _OPENCL_BUFFER, "Q"
                if reader := array_kind(self._backend, parameter.name, given):
                    names |= {f"{field}{place}": function for field, function in reader._asdict().items()}
                    arrays.append(place)
                    value = f"address{place}({value}, at.needs[{place}])"
                else:
                    value += ".int_ptr"
            name_and_kind = struct.pack(_ARGUMENT_FORMAT, ctypes.addressof(self._c_names[place]), kind)
            layout += f"{len(name_and_kind)}s{code}"
            arguments.append(f"{name_and_kind!r}, {value}")

        names["pack"] = struct.Struct(layout).pack
        fields = {
            "a_class_differs": " or ".join(f"type(value{at}) is not class{at}" for at in range(len(classes)))
            or "False",
            "sizes": "".join(sizes),
            "size_count": str(len(sizes)),
            "arguments": ", ".join(arguments),
            "argument_count": str(len(arguments)),
            "first_array": f"value{arrays[0]}" if arrays else "None",
        }
        finish = self._for_cuda if self._backend == "cuda" else self._for_opencl
        return finish(fields, names, arrays)

    def _written(self, arrays: list[int]) -> list[int]:
        return [place for place in arrays if self._parameters[place].use == "written"]

    def _for_cuda(self, fields: dict[str, str], names: dict[str, Any], arrays: list[int]) -> Callable[..., Any]:
        devices = "".join(f"device{place}(value{place})," for place in arrays)
        noted = [place for place in self._written(arrays) if names[f"note_write{place}"]]
        fields["devices"] = f"{{{devices}}}" if devices else "set()"
        fields["note_writes"] = "; ".join(f"note_write{place}(value{place})" for place in noted)
        return self._compiled(_CUDA_SOURCE, fields, names)

    def _for_opencl(self, fields: dict[str, str], names: dict[str, Any], arrays: list[int]) -> Callable[..., Any]:
        import pyopencl

        events = "".join(f", *value{place}.events" for place in arrays)
        fields["waits"] = f"[*(wait_for or ()){events}]" if events else "[*wait_for] if wait_for else ()"
        fields["add_events"] = "; ".join(f"value{place}.add_event(event)" for place in self._written(arrays))
        names |= {"Queue": pyopencl.CommandQueue, "event_from": pyopencl.Event.from_int_ptr}
        return self._compiled(_OPENCL_SOURCE, fields, names)

    def _compiled(self, source: str, fields: Mapping[str, str], names: Mapping[str, Any]) -> Callable[..., Any]:
        """The keywords get their names only after compiling, so that no text of a bundle is ever source."""
        values = [f"value{place}" for place in range(len(self._parameters))]
        parameters = ", ".join(["*", *(f"{value}=None" for value in values)]) if values else ""
        scope = {
            **{each.__name__: each for each in (check, cuda_stream, operator.index, pack_events, queue_handle)},
            "at_sizes": self._at_sizes,
            "check_scalars": self._check_scalars,
            "kernel": self._handle,
            "launch_for_other_classes": self._launch_for_other_classes,
            "launch_packed": library().tunefarm_launch_packed,
            **names,
        }
        exec(source.format(parameters=parameters, values=", ".join(values), **fields), scope)
        launch: Any = scope["launch"]
        keywords = {value: sys.intern(each.keyword) for value, each in zip(values, self._parameters)}
        variables = tuple(keywords.get(name, name) for name in launch.__code__.co_varnames)
        launch.__code__ = launch.__code__.replace(co_varnames=variables)
        launch.__kwdefaults__ = dict.fromkeys(keywords.values())
        launch.__qualname__ = self._title
        return launch  # type: ignore[no-any-return]

    def _check_scalars(self, values: Sequence[Any]) -> None:
        for parameter, value in zip(self._parameters, values):
            if parameter.use != "scalar" or value is None:
                continue
            try:
                struct.pack(_scalar_format(parameter, type(value))[1], value)
            except (struct.error, TypeError, ValueError, RuntimeError):
                raise BadInput(f"'{parameter.name}' is a scalar of {parameter.type}, and cannot be {value!r}") from None


def _scalar_format(parameter: Parameter, given: type) -> tuple[int, str]:
    """Returns a scalar's tunefarm_kind and its code for `struct`. The library checks that the type holds the value."""
    if "int" not in parameter.type or not hasattr(given, "__index__"):
        return _REAL, "d"
    return (_UNSIGNED, "Q") if parameter.type == "uint64" else (_SIGNED, "q")


def pack_events(events: Sequence[Any]) -> bytes:
    return array("Q", map(_handle_of, events)).tobytes()
