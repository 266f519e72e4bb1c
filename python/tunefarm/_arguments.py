"""Arrays and a reference, as the `[arguments]` and `[verify]` of a problem file."""

import contextlib
import inspect
import itertools
import math
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ._errors import BadInput
from ._program import logger
from ._second_inputs import redrawn
from .adapter import named_by
from .adapter.memory import Array, elements_of, laid_out, layouts_of

Sizes = Mapping[str, int]
Arguments = Mapping[str, Any] | Callable[..., Mapping[str, Any]]
Reference = Mapping[str, ArrayLike] | ArrayLike | Callable[..., Any]
Arrays = dict[str, Array]

MOST_BYTES = 252 << 20  # a problem's limit, less some room for a kernel's includes
MOST_SIZES = 12  # among which an array's side is looked for
SAME_WITHIN = 1e-3  # the relative change of an output that may be mere rounding
NEEDS_FUNCTIONS = "with several sizes, `arguments` and `reference` must be functions, to be called for each"
TYPES = {f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)} | {"float16", "float32", "float64"}


@dataclass(frozen=True)
class Output:
    """A buffer that is only written. It starts poisoned, so that an element which is left out shows."""

    shape: int | Sequence[int]
    dtype: DTypeLike = np.float32


@dataclass(frozen=True)
class Keep:
    """An array whose contents are never varied, such as a sorted one."""

    array: Any


def _unwrapped(value: Any) -> Any:
    return value.array if isinstance(value, Keep) else value


def on_host(value: Any) -> Array:
    """Takes what NumPy converts, PyTorch's tensors, and the arrays of CuPy, PyCUDA and PyOpenCL."""
    if hasattr(value, "detach"):
        return np.asarray(value.detach().cpu())
    return np.asarray(value.get() if hasattr(value, "get") and hasattr(value, "dtype") else value)


def as_array(name: str, value: Any, wide_scalars: bool = False) -> Array:
    """Python's own numbers become a kernel's `int` and `float`."""
    value = _unwrapped(value)
    if isinstance(value, Output):
        value = np.zeros(value.shape, value.dtype)
    elif type(value) is float and not wide_scalars:
        value = np.float32(value)
    elif type(value) in (int, bool) and not wide_scalars and -(2**31) <= value < 2**31:
        value = np.int32(value)
    try:
        array = on_host(value)
    except (TypeError, ValueError) as error:
        raise BadInput(f"'{name}' does not convert to a NumPy array: {error}") from error
    if array.dtype.name not in TYPES and not (array.ndim and array.dtype.name in ("bool", "complex64", "complex128")):
        raise BadInput(f"'{name}' has the type {array.dtype}; give integers or reals")
    return array


def _as_kernel_gets(arguments: Mapping[str, Any]) -> Arrays:
    """Each array is dense, and apart from the others."""
    return {name: as_array(name, value).copy() for name, value in arguments.items()}


def _as_function_gets(arguments: Mapping[str, Any]) -> Arrays:
    """Arrays keep their memory, and an object that is given twice becomes one array."""
    arrays: Arrays = {}
    for name, value in arguments.items():
        twins = [other for other in arrays if _unwrapped(arguments[other]) is _unwrapped(value)]
        is_twin = twins and not isinstance(value, Output)
        arrays[name] = arrays[twins[0]] if is_twin else as_array(name, value, wide_scalars=True)
    return arrays


def buffers_among(arrays: Arrays) -> Arrays:
    return {name: array for name, array in arrays.items() if array.ndim}


def _copied(arrays: Arrays, changes: Arrays, kept: Collection[str]) -> Arrays:
    """Copies with the same strides and overlaps. `changes` has other elements for some, which do not reach into
    those that are `kept`."""
    buffers = buffers_among(arrays)
    contents = {name: elements_of(array) for name, array in buffers.items()}
    in_order = [*contents.items(), *changes.items(), *((name, contents[name]) for name in kept)]
    return arrays | laid_out(layouts_of(buffers), in_order)


def _have_same_contents(one: Array, other: Array) -> bool:
    return np.array_equal(elements_of(one).view(np.uint8), elements_of(other).view(np.uint8))


def _are_close(one: Array, other: Array) -> bool:
    rtol = SAME_WITHIN if one.dtype.kind in "fc" else 0
    return np.allclose(elements_of(one), elements_of(other), rtol=rtol, atol=0, equal_nan=True)


def _call(what: str, function: Callable[..., Any], values: Mapping[str, Any]) -> Any:
    try:
        named = named_by(function, values)
        inspect.signature(function).bind(**named)
    except (TypeError, ValueError) as error:
        raise BadInput(f"`{what}` is called with those of {list(values)} that it names: {error}") from error
    return function(**named)


class SizedArguments:
    """The sizes that are tuned or verified, and what the user gives as arguments at each."""

    def __init__(
        self, arguments: Arguments, sizes: Sizes | Sequence[Sizes] | None, verify_sizes: Sequence[Sizes]
    ) -> None:
        self._arguments = arguments
        self.tuned = self._sizes_to_tune(arguments, sizes)
        self.verify_sizes = [{name: int(size) for name, size in each.items()} for each in verify_sizes]
        self.points: list[dict[str, int]] = []
        for changes in ({}, *self.verify_sizes):
            for tuned in self.tuned:
                if (point := tuned | changes) not in self.points:
                    self.points.append(point)
        for point in self.points:
            for name in point.keys() - self.points[0].keys():
                raise BadInput(f"'{name}' is not among the sizes, {list(self.points[0])}")
        if len(self.points) > 1 and not callable(arguments):
            raise BadInput(NEEDS_FUNCTIONS)
        self.first = self._made_at(self.points[0])

    def __iter__(self) -> Iterator[Mapping[str, Any]]:
        """Makes each size's arguments only when they are asked for, as all together may not fit in memory."""
        yield self.first
        for point in self.points[1:]:
            yield self._made_at(point, list(self.first))

    def _made_at(self, point: Sizes, names: list[str] | None = None) -> Mapping[str, Any]:
        given = _call("arguments", self._arguments, point) if callable(self._arguments) else self._arguments
        if not isinstance(given, Mapping) or names not in (None, list(given)):
            raise BadInput("`arguments` must give a dict of names and values, with the same names at every size")
        return given

    @staticmethod
    def _sizes_to_tune(arguments: Arguments, sizes: Sizes | Sequence[Sizes] | None) -> list[dict[str, int]]:
        if sizes is None and callable(arguments):
            raise BadInput("`arguments` is a function of sizes, so `sizes` must name them")
        if sizes is None and isinstance(arguments, Mapping):
            whole = {name: value for name, value in arguments.items() if isinstance(value, int | np.integer)}
            sizes = {name: int(value) for name, value in whole.items() if 0 <= int(value) < 2**63}
        listed = [sizes] if isinstance(sizes, Mapping) else list(sizes or [{}])
        return [{name: int(size) for name, size in {**listed[0], **each}.items()} for each in listed]


class Workloads:
    """The arguments and the expected outputs at every size that is tuned or verified."""

    def __init__(self, sized: SizedArguments, reference: Reference | None, is_for_function: bool = False) -> None:
        self._reference = reference
        self._is_for_function = is_for_function
        self.any_may_change = False  # If this is set, arrays without an expected result need not stay as they were.
        self.changes_to_tables: Mapping[str, Mapping[str, Any]] = {}  # These are by argument.
        self.tuned, self.verify_sizes, self.points = sized.tuned, sized.verify_sizes, sized.points
        if len(self.points) > 1 and not (reference is None or callable(reference)):
            raise BadInput(NEEDS_FUNCTIONS)

        given = list(sized)
        self.names = list(given[0])
        self.tables = {name: dict(value) for name, value in given[0].items() if isinstance(value, Mapping)}
        self.only_written = [name for name, value in given[0].items() if isinstance(value, Output)]
        self._kept = {name for each in given for name, value in each.items() if isinstance(value, Keep)}
        convert = _as_function_gets if is_for_function else _as_kernel_gets
        self.arrays = [convert({name: each[name] for name in each if name not in self.tables}) for each in given]
        self.expected = [self._expected(*each) for each in zip(self.points, self.arrays)]
        if any(each.keys() != self.expected[0].keys() for each in self.expected):
            raise BadInput("`reference` must give the same outputs at every size")

    def _expected(self, point: Sizes, arrays: Arrays) -> Arrays:
        if self._reference is None:
            return {}
        outputs: Any = self._reference
        if callable(self._reference):
            scalars = {name: array.item() for name, array in arrays.items() if not array.ndim}
            outputs = _call("reference", self._reference, {**point, **_copied(arrays, {}, ()), **scalars})
        if not isinstance(outputs, Mapping):
            if outputs is None or len(self.only_written) != 1:
                raise BadInput("`reference` must give a dict of the outputs by name, or the array of the only `Output`")
            outputs = {self.only_written[0]: outputs}
        expected = {}
        for name, value in outputs.items():
            if name not in arrays or arrays[name].ndim == 0:
                raise BadInput(f"`reference` gives '{name}', which is no array among the arguments")
            want, buffer = as_array(name, value, wide_scalars=True), arrays[name]
            if want.size != buffer.size:
                raise BadInput(f"`reference` gives {want.size} elements of '{name}', which has {buffer.size}")
            if min(want.ndim, buffer.ndim) > 1 and want.squeeze().shape != buffer.squeeze().shape:
                raise BadInput(f"`reference` gives '{name}' the shape {want.shape}, not {buffer.shape}")
            expected[name] = want.astype(buffer.dtype) if buffer.dtype.kind in "fc" else want.copy()
        return expected

    def _with_other_contents(self, reference: Callable[..., Any], arrays: Arrays, is_thorough: bool) -> Arrays:
        """Varies only the reals that the reference takes. It may know the others from elsewhere."""
        generator = np.random.default_rng(1)
        buffers = buffers_among(arrays)
        kept = [name for name, array in buffers.items() if name in self._kept or array.dtype.kind not in "fc"]
        varied = {name: array for name, array in named_by(reference, buffers).items() if name not in kept}
        return _copied(arrays, {name: redrawn(each, generator, is_thorough) for name, each in varied.items()}, kept)

    def _second_expected(self, inputs: Sequence[Arrays]) -> list[Arrays]:
        """Raises ValueError, or whatever the reference raises, if that cannot judge these inputs."""
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")
            expected = [self._expected(*each) for each in zip(self.points, inputs)]
        for first, second in zip(self.expected, expected):
            for name in first:
                if (np.isfinite(elements_of(first[name])) & ~np.isfinite(elements_of(second[name]))).any():
                    raise ValueError(f"'{name}' is no longer finite")
        return expected

    def _unmoved(self, expected: Sequence[Arrays]) -> set[str]:
        """The outputs that are at every size what they are for the given inputs."""
        pairs = list(zip(self.expected, expected))
        return {name for name in self.expected[0] if all(_are_close(old[name], new[name]) for old, new in pairs)}

    def _changed(self, inputs: Sequence[Arrays], tables: Mapping[str, Mapping[str, Any]]) -> list[str]:
        return [
            name
            for name in self.arrays[0]
            if "file" in tables[name]
            and not all(_have_same_contents(old[name], new[name]) for old, new in zip(self.arrays, inputs))
        ]

    def _add_second_files(self, folder: Path, tables: dict[str, dict[str, Any]], verify: dict[str, Any]) -> None:
        """Runs the reference on other inputs too, where it is a function that takes them and there is room."""
        if not callable(self._reference):
            return
        inputs = [self._with_other_contents(self._reference, arrays, is_thorough=False) for arrays in self.arrays]
        changed = self._changed(inputs, tables)
        if not changed:
            return

        needed = sum(file.stat().st_size for file in folder.rglob("*"))
        needed += sum(each[name].nbytes for each in inputs for name in changed)
        needed += sum(array.nbytes for each in self.expected for array in each.values())
        if needed > MOST_BYTES:
            logger.warning("variants are checked on the given contents only: a second set would pass the size limit")
            return
        try:
            expected = self._second_expected(inputs)
        except Exception as error:
            logger.warning("variants are checked on the given contents only: on others `reference` fails: %r", error)
            # A function is likely to need the same structure, and would raise where a kernel only computes nonsense.
            for name in changed if self._is_for_function else ():
                tables[name]["keep"] = True
            return
        if unmoved := self._unmoved(expected):
            # The runner refuses such an output, but it may depend on what has stayed, such as the places of zeros.
            others = [self._with_other_contents(self._reference, arrays, is_thorough=True) for arrays in self.arrays]
            with contextlib.suppress(Exception):
                if self._unmoved(of_others := self._second_expected(others)) < unmoved:
                    inputs, expected, changed = others, of_others, self._changed(others, tables)
        verify["second_inputs"] = self._save_all(folder, "second-input", changed, inputs)
        verify["second_expected"] = self._save_all(folder, "second-expected", self.expected[0], expected)

    def _by_size(self, values: Sequence[Any], most_factors: int) -> Any:
        """An expression that has each value at its size. A list of them fails at any other size."""
        for factors in range(1, most_factors + 1):
            for names in itertools.combinations_with_replacement(list(self.points[0])[:MOST_SIZES], factors):
                if [math.prod(point[name] for name in names) for point in self.points] == list(values):
                    return " * ".join(names)
        if len(set(map(repr, values))) == 1:
            return values[0]
        return f"{list(values)}[{self._index()}]"

    def _index(self) -> str:
        tests = (" and ".join(f"{name} == {size}" for name, size in point.items()) for point in self.points)
        return f"min([i for i in range({len(self.points)}) if [{', '.join(tests)}][i]] + [{len(self.points)}])"

    def _save(self, folder: Path, stem: str, arrays: Sequence[Array]) -> str:
        for point, array in zip(self.points, arrays):
            np.save(folder / f"{stem}{''.join(f'-{size}' for size in point.values())}.npy", elements_of(array))
        return f"{stem}{''.join(f'-{{{name}}}' for name in self.points[0])}.npy"

    def _save_all(self, folder: Path, stem: str, names: Collection[str], arrays: Sequence[Arrays]) -> dict[str, str]:
        return {
            name: self._save(folder, f"{stem}{self.names.index(name)}", [each[name] for each in arrays])
            for name in names
        }

    def _table(self, folder: Path, name: str, is_changed: bool) -> dict[str, Any]:
        arrays = [each[name] for each in self.arrays]
        flat = elements_of(arrays[0])
        table: dict[str, Any] = {"type": flat.dtype.name}
        if arrays[0].ndim == 0:
            values = [array.item() for array in arrays]
            if [point.get(name) for point in self.points] == values:
                return table | {"value": name}
            return table | {"value": self._by_size(values, 3 if len(set(values)) > 1 else 0)}
        if any((array.ndim, array.dtype) != (arrays[0].ndim, arrays[0].dtype) for array in arrays):
            raise BadInput(f"'{name}' must have the same type and number of dimensions at every size")
        sides = [self._by_size(side, 3) for side in zip(*(array.shape for array in arrays))]
        table["count"] = " * ".join(map(str, sides + [2] * (arrays[0].dtype.kind == "c")))
        if name in self.only_written:
            return table | {"access": "write"}
        table["access"] = "readwrite" if is_changed else "read"
        if not any(elements_of(array).view(np.uint8).any() for array in arrays):
            return table | {"fill": 0}
        if name in self._kept:
            table["keep"] = True
        return table | {"file": self._save(folder, f"input{self.names.index(name)}", arrays)}

    def write(self, folder: Path) -> dict[str, Any]:
        """Saves the arrays, and returns their part of the problem file."""
        expected = self.expected[0]
        any_may_change = self.any_may_change or not expected
        tables = {
            name: self.tables.get(name) or self._table(folder, name, any_may_change or name in expected)
            for name in self.names
        }
        for name, changes in self.changes_to_tables.items():
            tables[name].update(changes)
        verify: dict[str, Any] = {"sizes": self.verify_sizes}
        verify["expected"] = self._save_all(folder, "expected", expected, self.expected)
        self._add_second_files(folder, tables, verify)
        if any_may_change:
            changed = (name for name, table in tables.items() if table.get("access") in ("write", "readwrite"))
            verify["unchecked"] = [name for name in changed if name not in expected]
        return {"sizes": self.tuned, "arguments": tables, "verify": verify}
