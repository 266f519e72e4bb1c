"""Whether one launch's outputs are close enough to another's."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import torch

from .blocks import INTEGERS, POISON, is_real, working_type
from .descriptions import Checks

CHUNK = 1 << 24  # elements that are worked on at once, which bounds temporary memory
TF32_RTOL = 5e-3
SAMPLED_ELEMENTS = 4096
SMALLEST_MASK_VALUE = 9000  # is just below -10,000's magnitude in bfloat16
MASK_GAP = 1000  # the least ratio of a mask value to a real output


def _rtol_of(dtype: torch.dtype) -> float:
    """Allows for sums in another order, and for a last digit that is rounded the other way."""
    by_size = {8: 1e-9, 4: 1e-4, 2: 3e-2 if dtype == torch.bfloat16 else 1e-2}
    return by_size.get(dtype.itemsize) or 1.04 * torch.finfo(dtype).eps


def _without_mask_values(magnitudes: torch.Tensor) -> torch.Tensor:
    """Drops stand-ins for infinity, such as the -1e9 of masked scores, beside which any error would look small."""
    magnitudes = magnitudes.sort().values
    is_gap = (magnitudes[1:] >= SMALLEST_MASK_VALUE) & (magnitudes[1:] > MASK_GAP * magnitudes[:-1])
    is_gap[: len(magnitudes) // 10] = False  # A few small ones are sums that have cancelled.
    return magnitudes[: int(is_gap.nonzero()[0]) + 1] if bool(is_gap.any()) else magnitudes


def _typical_magnitude(elements: torch.Tensor, before: torch.Tensor | None) -> float:
    """Returns the 90th percentile of those that the launch wrote. Others may be anything, as in `torch.empty`."""
    found = []
    for begin in range(0, len(elements), CHUNK):
        chunk = elements[begin : begin + CHUNK]
        values = chunk.to(working_type(chunk.dtype)).abs()
        counts = values.isfinite() & (values > 0)
        if before is not None:
            bits = INTEGERS[chunk.dtype.itemsize]
            counts &= chunk.view(bits) != before[begin : begin + CHUNK].view(bits)
        values = values[counts]
        found.append(values[:: len(values) // SAMPLED_ELEMENTS | 1].clone())
    if sum(map(len, found)) == 0:
        return 0 if before is None else _typical_magnitude(elements, None)
    return float(_without_mask_values(torch.cat(found)).quantile(0.9))


class Tolerances:
    """An output is as inexact as the narrowest type that a kernel may have computed it in."""

    def __init__(self, checks: Checks, dtypes: Iterable[torch.dtype]) -> None:
        self._checks = checks
        reals = [dtype.to_real() for dtype in dtypes if is_real(dtype)]
        # Products of 8-bit inputs are exact, but other steps may round to bfloat16.
        self._floor = max((min(_rtol_of(dtype), _rtol_of(torch.bfloat16)) for dtype in reals), default=0.0)
        if checks.may_use_tf32 and torch.float32 in reals:
            self._floor = max(self._floor, TF32_RTOL)

    def expect(self, name: str, elements: torch.Tensor, before: torch.Tensor | None = None) -> "Expected":
        rtol, atol = self._checks.rtol, self._checks.atol
        if not is_real(elements.dtype):
            return Expected(name, elements.clone(), 0, atol or 0)
        rtol = max(self._floor, _rtol_of(elements.dtype)) if rtol is None else rtol
        # A sum that cancels to nearly zero keeps the error of its terms.
        atol = rtol * _typical_magnitude(elements, before) if atol is None else atol
        return Expected(name, elements.clone(), rtol, atol)


def is_poison(elements: torch.Tensor) -> torch.Tensor:
    bits = elements.view(INTEGERS[elements.dtype.itemsize])
    return bits == (POISON if bits.dtype == torch.uint8 else -1)


@dataclass
class Expected:
    """What one output must hold."""

    name: str
    elements: torch.Tensor
    rtol: float
    atol: float
    unwritten: torch.Tensor | None = None  # Poison may stay where the reference leaves it.

    def _mismatches(self, got: torch.Tensor, begin: int) -> torch.Tensor:
        wanted = self.elements[begin : begin + len(got)]
        if is_real(wanted.dtype):
            wide = working_type(wanted.dtype)
            is_right = torch.isclose(got.to(wide), wanted.to(wide), self.rtol, self.atol, equal_nan=True)
        elif self.atol > 0:
            is_right = (got.double() - wanted.double()).abs() <= self.atol
        else:
            bits = INTEGERS[wanted.dtype.itemsize]
            is_right = got.view(bits) == wanted.view(bits)
        if self.unwritten is not None:
            is_right |= self.unwritten[begin : begin + len(got)] & is_poison(got)
        return ~is_right

    def difference_of(self, got: torch.Tensor) -> str | None:
        if got.dtype != self.elements.dtype or len(got) != len(self.elements):
            return f"{self.name} has {len(got)} of {got.dtype}, and not {len(self.elements)} of {self.elements.dtype}"
        count, first = 0, math.inf
        for begin in range(0, len(got), CHUNK):
            is_wrong = self._mismatches(got[begin : begin + CHUNK], begin)
            if wrong := int(is_wrong.sum()):
                count, first = count + wrong, min(first, begin + int(is_wrong.byte().argmax()))
        if count == 0:
            return None
        place = int(first)
        was_skipped = is_real(got.dtype) and bool(is_poison(got[place : place + 1]))
        found = "was not written" if was_skipped else f"is {got[place].item():g}"
        return (
            f"{count} of {len(got)} elements of {self.name} differ. Element {place} {found}, and should be "
            f"{self.elements[place].item():g} (rtol {self.rtol:g}, atol {self.atol:.3g})"
        )
