"""How arrays lie in memory, so that they can be made again with the same strides and overlaps."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# If this file is there, it gives each array's layout at each size; otherwise arrays are flat and apart.
LAYOUTS = "tunefarm_layouts.json"
ALIGNMENT = 16  # that of every allocation


class Layout(NamedTuple):
    """Where an array lies in a block of memory. A block is named after one of its arrays."""

    block: str
    offset: int
    shape: Sequence[int]
    strides: Sequence[int]
    dtype: str
    same_as: str | None = None  # an earlier argument that is the very same object


def _bounds(start: int, shape: Sequence[int], strides: Sequence[int], itemsize: int) -> tuple[int, int]:
    """The first byte of an array, and the one after its last."""
    if 0 in shape:
        return start, start
    reaches = [(side - 1) * stride for side, stride in zip(shape, strides)]
    return start + sum(min(each, 0) for each in reaches), start + sum(max(each, 0) for each in reaches) + itemsize


def layouts_of(arrays: Mapping[str, Array]) -> dict[str, Layout]:
    """Arrays whose bounds overlap get one block."""
    starts = {name: array.__array_interface__["data"][0] for name, array in arrays.items()}
    bounds = {name: _bounds(starts[name], each.shape, each.strides, each.itemsize) for name, each in arrays.items()}
    places: dict[str, tuple[str, int]] = {}
    end_of_block = None
    for name in sorted(arrays, key=lambda name: bounds[name][0]):
        low, high = bounds[name]
        if end_of_block is None or low >= end_of_block:
            block, start_of_block, end_of_block = name, low - low % ALIGNMENT, high
        end_of_block = max(end_of_block, high)
        places[name] = block, starts[name] - start_of_block

    layouts: dict[str, Layout] = {}
    for name, array in arrays.items():
        same_as = next((other for other in layouts if arrays[other] is array), None)
        layouts[name] = Layout(*places[name], array.shape, array.strides, array.dtype.name, same_as)
    return layouts


def elements_of(array: Array) -> Array:
    """In C order, with a complex number as two reals."""
    flat = np.ravel(array).astype(array.dtype.newbyteorder("="), copy=False)
    return flat.view(np.uint8) if flat.dtype.kind == "b" else flat.view(flat.real.dtype)


def laid_out(layouts: Mapping[str, Layout], contents: Iterable[tuple[str, Array]]) -> dict[str, Array]:
    """New arrays, which hold the given flat elements. Where they overlap, the later contents count."""
    ends: dict[str, int] = {}
    for each in layouts.values():
        _, end = _bounds(each.offset, each.shape, each.strides, np.dtype(each.dtype).itemsize)
        ends[each.block] = max(ends.get(each.block, ALIGNMENT), end)
    blocks = {name: np.zeros(end, np.uint8) for name, end in ends.items()}

    arrays: dict[str, Array] = {}
    for name, each in layouts.items():
        if each.same_as is not None:
            arrays[name] = arrays[each.same_as]
        else:
            arrays[name] = np.ndarray(each.shape, each.dtype, blocks[each.block].data, each.offset, each.strides)
    for name, elements in contents:
        arrays[name][...] = elements.view(layouts[name].dtype).reshape(layouts[name].shape)
    return arrays


def are_whole(reals: Array) -> bool:
    """Tells whether they are all whole numbers, of a size that an integer holds."""
    return bool(((reals == np.rint(reals)) & (np.abs(reals, dtype=np.float64) < 2.0**53)).all())


def may_be_varied(elements: Array) -> Array:
    """Tells which reals may get other values. Zeros, infinities and NaNs are an array's structure."""
    found: Array = np.isfinite(elements) & (elements != 0)
    return found
