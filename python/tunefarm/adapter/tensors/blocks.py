"""The memory that a call's tensors lie in."""

import contextlib
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from .descriptions import ALIGNMENT, Block, Segment, View

# Random values repeat after this many elements, which is far cheaper than drawing all. It is a prime, so that no
# mistake in a stride is likely to find the same values.
PERIOD = 4_194_301
GUARD_BYTES = 1 << 16
GUARD = 0xA5
POISON = 0xFF  # is a NaN of every real type but the "fnuz" ones, in which it is their most negative number
MAX_COPIED_INPUT_BYTES = 64 << 20  # A larger block that is only read is generated again instead.
INTEGERS = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}

Fill = Callable[[torch.Tensor], object]


def dtype_named(name: str) -> torch.dtype:
    dtype: torch.dtype = getattr(torch, name)
    return dtype


def is_real(dtype: torch.dtype) -> bool:
    """Scales of exponents alone, and packed pairs, are left as bits."""
    is_bits = any(mark in str(dtype) for mark in ("e8m0", "_x2"))
    return (dtype.is_floating_point or dtype.is_complex) and not is_bits


def elements_in(memory: torch.Tensor, begin: int, end: int, dtype: torch.dtype) -> torch.Tensor:
    """Returns a range of bytes as a flat tensor. Complex numbers become pairs of reals."""
    dtype = dtype.to_real() if dtype.is_complex else dtype
    return memory[begin : end - (end - begin) % dtype.itemsize].view(dtype)


def tensor_in(memory: torch.Tensor, view: View) -> torch.Tensor:
    """The result is no view in autograd's eyes, so a callable may change it in place."""
    start, rest = divmod(int(memory.storage_offset()) + view.offset, view.item_bytes)
    assert rest == 0, "a tensor is aligned to its elements"
    empty = torch.empty(0, dtype=dtype_named(view.dtype), device=memory.device)
    return empty.set_(memory.untyped_storage(), start, view.shape, view.strides).requires_grad_(view.requires_grad)


@dataclass(frozen=True)
class Contents:
    """Says which values a block holds before a launch."""

    is_redrawn: bool = False  # Each real is scaled by its own factor, which keeps signs and zeros.
    replaces_zeros: bool = False  # Reals that are all zero would make every result the same.
    clears_integers: bool = False  # An output may hold the right ones already. Zero is a safe index or count.


class DeviceBlock:
    """One block between two guards. Calls that have the same block, such as a layer's weights, share it."""

    def __init__(
        self,
        block: Block,
        contents_file: str,
        device: torch.device,
        fills: Sequence[tuple[View, Fill]],
        zeroed: Sequence[View],
        is_pinned: bool,
    ) -> None:
        self._block, self._contents_file, self._fills, self._zeroed = block, contents_file, fills, zeroed
        whole = torch.empty(
            block.size + 2 * GUARD_BYTES + ALIGNMENT, dtype=torch.uint8, device=device, pin_memory=is_pinned
        )
        begin = GUARD_BYTES + (block.misalignment - whole.data_ptr()) % ALIGNMENT
        self.memory = whole[begin : begin + block.size]
        self._guards = whole[:begin].fill_(GUARD), whole[begin + block.size :].fill_(GUARD)
        self._words = whole[: len(whole) // 8 * 8].view(torch.int64)
        self._copies: dict[Contents, torch.Tensor] = {}
        self._checksums: dict[Contents, torch.Tensor] = {}
        self._held: Contents | None = None
        self.is_written = False  # by some launch, so that it is restored before each

    @property
    def has_only_integers(self) -> bool:
        return not any(is_real(dtype_named(segment.dtype)) for segment in self._block.segments)

    def restore(self, contents: Contents) -> None:
        if self._held == contents and not self.is_written:
            return
        if contents in self._copies:
            self.memory.copy_(self._copies[contents])
        else:
            self._generate(contents)
            self._checksums[contents] = self._words.sum()
            if self.is_written or self._block.size <= MAX_COPIED_INPUT_BYTES:
                self._copies[contents] = self.memory.clone()
        self._held = contents

    def initial(self) -> torch.Tensor:
        """Returns what a written block held before the launch."""
        assert self._held is not None and self.is_written
        if self._held not in self._copies:
            result = self.memory.clone()
            self.restore(self._held)
            self.memory.copy_(result)
        return self._copies[self._held]

    def has_changed(self) -> torch.Tensor:
        """Covers the guards too. The answer stays on the device, so that many cost one wait."""
        if self._held is None:
            return self.has_broken_guards()  # It is restored anyway.
        if self._held in self._copies:
            return (self.memory != self._copies[self._held]).any() | self.has_broken_guards()
        return self._words.sum() != self._checksums[self._held]

    def has_broken_guards(self) -> torch.Tensor:
        return (torch.cat(self._guards) != GUARD).any()

    def spoil(self) -> None:
        """Has the next restore() write it anew, and repairs its guards."""
        self._held = None
        for guard in self._guards:
            guard.fill_(GUARD)

    def perturb(self, factor: float) -> None:
        """Changes its reals in place, so that a result which was remembered for them does not serve."""
        for reals in self._reals():
            if reals.itemsize > 1:
                reals.mul_(factor)
        self._held = None

    def _reals(self) -> Iterator[torch.Tensor]:
        """Where tensors of several types share the block, only their own ranges are known to hold reals."""
        segments = self._block.segments
        is_uniform = len({each.dtype for each in segments}) == 1
        for segment in segments[:1] if is_uniform else segments[1:]:
            if is_real(dtype := dtype_named(segment.dtype)):
                yield elements_in(self.memory, segment.begin, segment.end, dtype)

    def _generate(self, contents: Contents) -> None:
        seed = zlib.crc32(self._block.name.encode())
        random = torch.Generator(self.memory.device).manual_seed(seed)
        self.memory[-8:].zero_()  # No element may cover the last bytes.
        for segment in self._block.segments:
            self._write(segment, random)
        for view, fill in self._fills:
            with _seeded(seed + view.offset, self.memory.device), torch.no_grad():
                tensor = tensor_in(self.memory, view)
                if isinstance(made := fill(tensor), torch.Tensor) and made is not tensor:
                    tensor.copy_(made)
        if contents.is_redrawn:
            self._redraw(random, contents.replaces_zeros and not bool(self.memory.any()))
        if contents.clears_integers and self.has_only_integers:
            self.memory.zero_()
        for view in self._zeroed:
            tensor_in(self.memory, view).detach().zero_()

    def _write(self, segment: Segment, random: torch.Generator) -> None:
        dtype, device = dtype_named(segment.dtype), self.memory.device
        if segment.source == "normal":
            elements = elements_in(self.memory, segment.begin, segment.end, dtype)
            if is_real(dtype):
                _repeat_in(elements, torch.randn(min(len(elements), PERIOD), generator=random, device=device))
            else:
                self.memory[segment.begin : segment.end].zero_()
            return
        given = torch.from_numpy(np.load(self._contents_file, mmap_mode="r")[slice(*segment.place)].copy())
        if segment.source == "copy":
            self.memory[segment.begin : segment.end].copy_(given)
            return
        bits = INTEGERS[min(dtype.itemsize, 8)]
        sample = given.to(device).view(bits)
        elements = elements_in(self.memory, segment.begin, segment.end, bits)
        places = torch.randint(len(sample), (min(len(elements), PERIOD),), generator=random, device=device)
        drawn = sample[places]
        if dtype in (torch.float32, torch.float64) and _is_continuous(sample.view(dtype)):
            # A few thousand values would tie in every long row, and an argmax may break a tie either way.
            reals = drawn.view(dtype)
            reals.mul_(torch.empty_like(reals).uniform_(0.9, 1, generator=random))
        _repeat_in(elements, drawn)

    def _redraw(self, random: torch.Generator, is_anew: bool) -> None:
        for reals in self._reals():
            factors = torch.empty(min(len(reals), PERIOD), device=reals.device).uniform_(0.5, 1, generator=random)
            if is_anew:
                _repeat_in(reals, factors)
            elif reals.itemsize > 1:
                factors = factors.to(reals.dtype)
                for chunk in reals.split(PERIOD):
                    chunk.mul_(factors[: len(chunk)])
            else:
                for chunk in reals.split(PERIOD):
                    chunk.copy_(chunk.float() * factors[: len(chunk)])


def _is_continuous(sample: torch.Tensor) -> bool:
    """Returns False for masks, codes and whole numbers, whose very values matter."""
    return len(sample[sample.frac() != 0].unique()) > len(sample) // 4


def _repeat_in(elements: torch.Tensor, period: torch.Tensor) -> None:
    period = period.to(elements.dtype)
    for chunk in elements.split(PERIOD):
        chunk.copy_(period[: len(chunk)])


def working_type(dtype: torch.dtype) -> torch.dtype:
    """Returns a type that holds such reals exactly, and that PyTorch has arithmetic for."""
    return torch.float64 if dtype.itemsize == 8 else torch.float32


@contextlib.contextmanager
def _seeded(seed: int, device: torch.device) -> Iterator[None]:
    with torch.random.fork_rng([device] if device.type == "cuda" else []):
        torch.manual_seed(seed)
        yield
