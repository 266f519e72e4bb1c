"""Other contents for a caller's arrays, on which a remembered or a hard-coded result is wrong."""

import numpy as np

from .adapter.memory import Array, may_be_varied

QUANTILES = 4096


def redrawn(elements: Array, generator: np.random.Generator) -> Array:
    """Draws reals from their own distribution, so that the tolerances still fit them. Whole numbers stay whole, as
    their sums may be exact."""
    places = may_be_varied(elements)
    values = elements[places]
    if not values.size:
        return elements
    result = elements.copy()
    if np.array_equal(values, np.rint(values)):
        result[places] = generator.choice(values, values.size)
    else:
        quantiles = np.sort(values if values.size <= QUANTILES else generator.choice(values, QUANTILES))
        ranks = generator.uniform(0, quantiles.size - 1, values.size)
        below = np.floor(ranks).astype(np.intp)
        above = np.minimum(below + 1, quantiles.size - 1)
        result[places] = quantiles[below] * (1 - (ranks - below)) + quantiles[above] * (ranks - below)
    return result
