"""The inputs on which candidates run, and their results in the form that the farm compares."""

from collections.abc import Iterable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ..adapter.memory import Array
from ._jitted import Leaf, is_random_key

# Every run's results pass through files, so beyond this many elements in all, a sample of them is compared.
MOST_COMPARED = 1 << 22
# A layout can change the order of a sum. These tolerances go by the bits of a real number.
TOLERANCES = {64: 1e-10, 32: 1e-4}
NARROW_TOLERANCE = 2e-2
# The farm refuses an expected output without a number, so this stands for every element of such a result.
NO_NUMBER = -12345


def _is_real(array: Any) -> bool:
    return not is_random_key(array) and bool(jnp.issubdtype(array.dtype, jnp.inexact))


def tolerance_for(leaves: Iterable[Leaf]) -> float:
    """Returns the relative tolerance that suits the narrowest real type among them."""
    bits = min((jnp.finfo(leaf.type.dtype).bits for leaf in leaves if _is_real(leaf.type)), default=64)
    return TOLERANCES.get(bits, NARROW_TOLERANCE)


def varied(examples: Sequence[Any]) -> list[Any]:
    """Returns other inputs, whose reals differ from each other even where the examples' do not, so that elements which
    are mixed up show. Scalars and integers may be counts or indices, and stay."""
    generator = np.random.default_rng(1)

    def vary(example: Any) -> Any:
        if not example.ndim or not _is_real(example):
            return example
        factors = generator.uniform(0.5, 1, example.shape).astype(example.dtype)
        return (example if example.any() else example + 1) * factors

    return [vary(example) for example in examples]


class Comparable:
    """Converts a function's results to flat NumPy arrays of the farm's types, by the names of its buffers."""

    def __init__(self, results: Sequence[Leaf]) -> None:
        total = sum(leaf.type.size for leaf in results)
        self.share = min(1.0, MOST_COMPARED / max(total, 1))  # of the elements, which is compared

    def __call__(self, results: Any) -> dict[str, Array]:
        leaves = enumerate(jax.tree.leaves(results))
        return {f"result_{place}": self._converted(leaf) for place, leaf in leaves if leaf.size}

    def _converted(self, result: Any) -> Array:
        array: Array = np.asarray(jax.random.key_data(result) if is_random_key(result) else result)
        if self.share < 1:
            places = np.random.default_rng(0).integers(array.size, size=max(int(self.share * array.size), 1))
            array = array.flat[np.sort(places)]
        # NumPy has no types of its own for bfloat16, and for those of 8 bits or fewer.
        if array.dtype.type.__module__ != "numpy":
            array = array.astype(np.float32 if _is_real(array) else np.int32)
        return (np.full_like(array, NO_NUMBER) if _is_real(array) and np.isnan(array).all() else array).ravel()
