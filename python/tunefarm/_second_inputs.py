"""Other contents for a caller's arrays, on which a remembered or a hard-coded result is wrong."""

import numpy as np

from .adapter.memory import Array, are_whole, elements_of, may_be_varied

# Values move into one of these parts of their range. The first leaves a mean at a fifth of the range where it is.
LOWER_PART = (1 / 16, 3 / 4)
UPPER_PART = (1 / 4, 15 / 16)
MEANS_FOR_UPPER_PART = (0.1, 0.3)


def _ranks_of(values: Array, is_whole: bool) -> Array:
    """Numbers all possible values but zero in their order, so that neighbours differ by one."""
    magnitudes = np.rint(np.abs(values)) if is_whole else np.abs(values).view(f"i{values.itemsize}")
    steps = np.maximum(magnitudes.astype(np.int64), 1)
    return np.where(values < 0, -steps, steps - 1)


def _values_of(ranks: Array, like: Array, is_whole: bool) -> Array:
    steps = np.where(ranks < 0, -ranks, ranks + 1)
    magnitudes = steps.astype(like.dtype) if is_whole else steps.astype(f"i{like.itemsize}").view(like.dtype)
    return np.where(ranks < 0, -magnitudes, magnitudes)


def _narrowed(levels: Array) -> Array:
    """Moves sorted values into a part of their range, which changes their minimum, maximum and mean."""
    halves = levels.astype(np.float64) / 2  # Their differences cannot overflow.
    positions = (halves - halves[0]) / max(halves[-1] - halves[0], np.finfo(np.float64).tiny)
    start, end = UPPER_PART if MEANS_FOR_UPPER_PART[0] < positions.mean() < MEANS_FOR_UPPER_PART[1] else LOWER_PART
    positions = start + (end - start) * positions
    moved: Array = (float(levels[0]) * (1 - positions) + float(levels[-1]) * positions).astype(levels.dtype)
    return moved


def _other_values(values: Array, may_be_fractions: bool) -> Array:
    """As many values, in the same range. Distinct ones stay distinct, unless most of them are ties already."""
    ordered = np.sort(values)
    is_first = np.concatenate([[True], ordered[1:] != ordered[:-1]])
    is_whole = not may_be_fractions and are_whole(values)
    lowest, highest = _ranks_of(ordered[[0, -1]], is_whole)
    ranks = np.clip(_ranks_of(_narrowed(ordered)[is_first], is_whole), lowest, highest)
    if 2 * ranks.size > values.size:
        below = np.arange(ranks.size)
        ranks = np.minimum(np.maximum.accumulate(ranks - below), highest - below[-1]) + below
    others: Array = _values_of(ranks, values, is_whole)[np.cumsum(is_first) - 1]
    return others


def _parts_of(array: Array) -> list[Array]:
    """Masks of the elements that are drawn together. A solver may rely on a large diagonal, so that stays apart."""
    if array.ndim < 2 or not array.shape[-1] == array.shape[-2] > 2:
        return [np.ones(elements_of(array).size, bool)]
    diagonal = np.broadcast_to(np.eye(array.shape[-1], dtype=bool), array.shape).ravel()
    diagonal = diagonal.repeat(2 if array.dtype.kind == "c" else 1)
    return [diagonal, ~diagonal]


def redrawn(array: Array, generator: np.random.Generator, is_thorough: bool) -> Array:
    """Returns other elements within the array's range, so that the tolerances still fit them. Unless it is thorough,
    zeros stay in their places, and whole numbers stay whole, as their sums may be exact."""
    elements = elements_of(array).copy()
    for part in _parts_of(array):
        places = part & may_be_varied(elements)
        if places.any():
            elements[places] = generator.permutation(_other_values(elements[places], may_be_fractions=is_thorough))
    if is_thorough:
        finite = np.isfinite(elements)
        elements[finite] = generator.permutation(elements[finite])
    return elements
