"""Other contents for each call, so that a function gains nothing by remembering its results."""

import random
from collections.abc import Iterator

import numpy as np

from .memory import Array, are_whole, may_be_varied

# The function can neither seed nor foresee this.
chance = random.SystemRandom()
SHARES = (1 / 64, 1 / 8)  # the least and the most of the way that a real moves


def _shifts(count: int) -> Iterator[int]:
    """Amounts by which to rotate that many elements. None comes again until all have come."""
    used = {0}
    while True:
        if len(used) >= count:
            used.clear()
        while (shift := chance.randrange(count)) in used:
            pass
        used.add(shift)
        yield shift


def nudged(elements: Array) -> Array:
    """Reals move a little toward the smallest of them. They keep their places and their order, and so most of the
    structure that a function may need. Whole numbers stay whole."""
    if elements.dtype.kind != "f" or not (places := may_be_varied(elements)).any():
        return elements
    values = elements[places]
    share = chance.uniform(*SHARES)
    with np.errstate(all="ignore"):
        moved = (1 - share) * values + share * values[np.abs(values).argmin()]
    changed = elements.copy()
    changed[places] = np.rint(moved) if are_whole(values) else moved
    return changed


def variations_of(elements: Array) -> Iterator[Array]:
    """The elements, rotated anew each time. Reals also move a little toward one of them, as a sum or a maximum
    would recognise a mere rotation."""
    is_real = elements.dtype.kind == "f"
    places = may_be_varied(elements) if is_real else np.ones(elements.shape, bool)
    values = elements if places.all() else elements[places]
    while not values.size:
        yield elements
    is_uniform = values.min() == values.max()
    for shift in _shifts(values.size):
        changed = np.roll(values, shift)
        if is_real:
            share = chance.uniform(*SHARES)
            goal = 0.0 if is_uniform else float(values[chance.randrange(values.size)])
            with np.errstate(all="ignore"):
                changed *= 1 - share
                changed += share * goal
        if values is elements:
            yield changed
        else:
            whole = elements.copy()
            whole[places] = changed
            yield whole
