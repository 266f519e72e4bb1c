"""`arguments`, `cmem_args` and `answer`, as a problem's buffers and scalars."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._arguments import Keep, Output, as_array, on_host
from .._errors import BadInput
from ..adapter.memory import Array


def is_tunable(value: Any) -> bool:
    """Returns whether it is one of Kernel Tuner's `Tunable`s, which has a value for each of a parameter's."""
    return hasattr(value, "select_for_configuration")


def selected(value: Any, config: Mapping[str, Any]) -> Any:
    return value.select_for_configuration(config) if is_tunable(value) else value


def _is_bfloat16(value: Any) -> bool:
    return str(getattr(value, "dtype", "")).endswith("bfloat16")


def as_numpy(value: Any) -> Array:
    """Returns an array on the host. PyTorch's bfloat16, which NumPy lacks, is widened."""
    return on_host(value.float() if _is_bfloat16(value) and hasattr(value, "detach") else value)


class Argument:
    """One array or scalar. A kernel sees an array's memory as it is, and so the columns of one in Fortran order."""

    def __init__(self, name: str, given: Any) -> None:
        self.given = given.array if isinstance(given, Keep) else given
        self._is_kept = isinstance(given, Keep)
        self.is_bfloat16 = _is_bfloat16(self.given)
        is_typed = hasattr(self.given, "dtype") and not isinstance(self.given, Output)
        self.array = as_numpy(self.given) if is_typed else as_array(name, self.given)
        self._is_turned = self.array.ndim > 1 and self.array.flags.f_contiguous

    def in_memory_order(self, array: Array) -> Array:
        """Returns an array of this argument's size, such as its answer, as the kernel would see it."""
        return array.reshape(self.array.shape).T if self._is_turned and array.size == self.array.size else array

    def for_problem(self) -> Any:
        array = self.in_memory_order(self.array)
        if self.is_bfloat16:
            array = array.astype(np.float32)
        elif array.dtype.names and array.ndim:
            array = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
        elif array.dtype == bool and not array.ndim:
            array = array.astype(np.uint8)
        return Keep(array) if self._is_kept else array

    def restored(self, contents: bytes) -> Array:
        """Returns a buffer's bytes as an array like the one that was given."""
        if self.is_bfloat16:
            flat = (np.frombuffer(contents, np.uint16).astype(np.uint32) << 16).view(np.float32)
        else:
            flat = np.frombuffer(contents, self.array.dtype.newbyteorder("="))
        return flat.astype(self.array.dtype).reshape(self.array.shape, order="F" if self._is_turned else "C")


class Arguments:
    """A kernel's arguments, by their names in the problem. A `Tunable` is one for each value that is used."""

    def __init__(self, given: Sequence[Any], cmem_args: Mapping[str, Any] | None) -> None:
        if not isinstance(given, list | tuple):
            raise BadInput(f"`arguments` is a list, not a {type(given).__name__}")
        self.given = given
        self.by_name: dict[str, Argument] = {}
        self._names: list[dict[int, str]] = [{} for _ in given]  # These are by the identity of the value.
        self.constants: dict[str, str] = {}
        for index, (symbol, value) in enumerate((cmem_args or {}).items()):
            self.constants[symbol] = self._add(f"constant_{index}", value)

    def _add(self, name: str, value: Any) -> str:
        self.by_name[name] = Argument(name, value)
        return name

    def names_for(self, config: Mapping[str, Any]) -> tuple[str, ...]:
        """Returns what this configuration is launched with, and adds those that the problem lacks so far."""
        chosen = [selected(each, config) for each in self.given]
        for index, (value, names) in enumerate(zip(chosen, self._names)):
            if id(value) not in names:
                suffix = f"_{len(names)}" if is_tunable(self.given[index]) else ""
                names[id(value)] = self._add(f"argument_{index}{suffix}", value)
        return tuple(names[id(value)] for value, names in zip(chosen, self._names))

    def buffers_at(self, index: int) -> list[str]:
        """Returns the names of the arrays that a configuration may have in this place."""
        return [name for name in self._names[index].values() if self.by_name[name].array.ndim]

    def checked_answer(self, answer: Any) -> list[Array | None]:
        if not isinstance(answer, list | tuple) or len(answer) != len(self.given):
            raise BadInput("`answer` needs an array or None for each of the `arguments`")
        return [None if each is None else as_numpy(each) for each in answer]

    def expected(self, answer: Any) -> dict[str, Array]:
        """Returns the expected outputs by name. None of them may be of a `Tunable`."""
        expected = {}
        for index, array in enumerate(self.checked_answer(answer)):
            if array is not None:
                argument = self.by_name[f"argument_{index}"]
                if argument.array.dtype.names:
                    raise BadInput(f"`answer` has structs for argument {index}; compare them with `verify`")
                if array.size != argument.array.size:
                    sizes = f"{array.size} elements for argument {index}, which has {argument.array.size}"
                    raise BadInput(f"`answer` has {sizes}; give `verify` to compare them in another way")
                widened = array.astype(np.float32) if _is_bfloat16(array) else array
                expected[f"argument_{index}"] = argument.in_memory_order(widened)
        return expected

    def changes_to_tables(self) -> dict[str, dict[str, str]]:
        """Returns what their tables in the problem file must say, and their arrays cannot."""
        changes = {name: {"type": "bfloat16"} if each.is_bfloat16 else {} for name, each in self.by_name.items()}
        for name in self.constants.values():
            if self.by_name[name].array.ndim:
                changes[name]["access"] = "read"
        return changes
