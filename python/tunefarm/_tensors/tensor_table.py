"""Describing a call's tensors, so that a worker can make their like: the same types, strides and aliasing."""

import contextlib
import gc
import hashlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch

from .._errors import BadInput
from ..adapter.tensors.blocks import INTEGERS, is_real
from ..adapter.tensors.descriptions import ALIGNMENT, Block, Segment, View

HOST_ALIGNMENT = 64
# A kernel may reach beyond the view that it is given, so a storage of up to this size is described whole.
MAX_WHOLE_STORAGE_BYTES = 64 << 20
MAX_COPIED_BYTES = 1 << 20
MAX_COPIED_INDEX_BYTES = 64 << 20
MAX_CONTENTS_BYTES = 192 << 20  # of one call
SAMPLED_ELEMENTS = 4096
LARGEST_INDEX = 1 << 30  # Integers beyond this are taken for packed bits, such as quantized weights.
IN_WORDS = {"copy": "the caller's values", "sample": "drawn from the caller's values", "normal": "random values"}


@dataclass(frozen=True)
class Named:
    name: str
    tensor: torch.Tensor

    @property
    def dtype(self) -> str:
        return str(self.tensor.dtype).removeprefix("torch.")

    @property
    def span(self) -> tuple[int, int]:
        """Returns the range of bytes that it has in its storage."""
        tensor = self.tensor
        begin = int(tensor.storage_offset()) * tensor.itemsize
        last = sum((extent - 1) * stride for extent, stride in zip(tensor.shape, tensor.stride()))
        return begin, begin + (last + 1) * tensor.itemsize if tensor.numel() else begin


@dataclass
class Overlap:
    """A range of one storage, and the tensors in it."""

    begin: int
    end: int
    members: list[Named] = field(default_factory=list)

    def bytes_in(self, begin: int, end: int) -> bytes:
        tensor = self.members[0].tensor
        whole = torch.empty(0, dtype=torch.uint8, device=tensor.device).set_(tensor.untyped_storage())
        return bytes(whole[begin:end].cpu().numpy())


@dataclass(frozen=True)
class Described:
    blocks: tuple[Block, ...]
    views: tuple[View, ...]
    contents: bytes
    inputs: dict[str, str]  # what each tensor holds on a worker, in words


def _overlaps_among(tensors: Sequence[Named]) -> Iterator[Overlap]:
    by_storage: dict[object, list[Named]] = {}
    for each in tensors:
        storage = each.tensor.untyped_storage()
        by_storage.setdefault((each.tensor.device, storage.data_ptr() or storage._cdata), []).append(each)
    for members in by_storage.values():
        size = max(each.tensor.untyped_storage().nbytes() for each in members)
        if size <= MAX_WHOLE_STORAGE_BYTES:
            yield Overlap(0, size, sorted(members, key=lambda each: -each.tensor.untyped_storage().nbytes()))
            continue
        overlaps: list[Overlap] = []
        for each in sorted(members, key=lambda each: each.span):
            begin, end = each.span
            if not overlaps or begin >= overlaps[-1].end:
                overlaps.append(Overlap(begin - begin % 16, end))  # Every type's elements stay aligned.
            overlaps[-1].end = max(overlaps[-1].end, end)
            overlaps[-1].members.append(each)
        yield from overlaps


def _sample_of(tensors: Sequence[torch.Tensor]) -> torch.Tensor:
    """Returns the bits of some elements. Their places are always the same, so equal tensors give equal samples."""
    # The host is named throughout, as the caller may have made a GPU the default device.
    random = torch.Generator("cpu").manual_seed(0)
    parts = []
    for tensor in (each.detach() for each in tensors if each.numel()):
        tensor = torch.atleast_1d(torch.view_as_real(tensor) if tensor.is_complex() else tensor)
        places = [torch.randint(extent, (SAMPLED_ELEMENTS,), generator=random, device="cpu") for extent in tensor.shape]
        parts.append(tensor.view(INTEGERS[tensor.itemsize])[tuple(places)].cpu())
    return torch.cat(parts) if parts else torch.zeros(1, dtype=torch.int64, device="cpu")


def _may_be_indices(tensor: torch.Tensor, sample: torch.Tensor) -> bool:
    is_wide_integer = not is_real(tensor.dtype) and tensor.itemsize > 1
    return is_wide_integer and (tensor.itemsize == 8 or int(sample.long().abs().median()) < LARGEST_INDEX // 4)


def _are_mapped(numbers: Sequence[int]) -> bool:
    """Returns whether all point into this process's memory, which includes its GPUs'."""
    if not numbers or min(numbers) < 1 << 32:
        return False
    ranges = [line.split()[0].split("-") for line in Path("/proc/self/maps").read_text().splitlines()]
    edges = np.array([int(edge, 16) for pair in ranges for edge in pair], np.uint64)
    return max(numbers) < 1 << 64 and bool((np.searchsorted(edges, np.array(numbers, np.uint64), "right") % 2).all())


def _memories_of_live_tensors() -> Iterator[range]:
    for each in gc.get_objects():
        if issubclass(type(each), torch.Tensor):
            with contextlib.suppress(RuntimeError):  # Sparse and traced tensors have no storage.
                storage = each.untyped_storage()
                yield range(storage.data_ptr(), storage.data_ptr() + storage.nbytes())


def are_addresses(numbers: Sequence[int]) -> bool:
    """Returns whether all point into tensors.

    Being mapped is a quick test, but not enough: a new `torch.empty` may hold the allocator's own pointers, and a
    seed may lie in the terabytes that CUDA reserves.
    """
    if not _are_mapped(numbers):
        return False
    memories = set(_memories_of_live_tensors())
    return all(any(number in memory for memory in memories) for number in set(numbers))


class TensorTable:
    """Numbers the tensors of one call, as its pickles name them."""

    def __init__(self, kept: Collection[str], filled: Collection[str]) -> None:
        self._kept, self._filled = kept, filled
        self._tensors: list[Named] = []
        self._places: dict[int, int] = {}  # by a tensor's id
        self._contents = bytearray()

    @property
    def names(self) -> list[str]:
        return [each.name for each in self._tensors]

    def add(self, name: str, tensor: torch.Tensor) -> int:
        is_dense = tensor.layout == torch.strided and not (tensor.is_quantized or tensor.is_nested or tensor.is_conj())
        if not is_dense or type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
            raise BadInput(f"'{name}' cannot travel: it is no plain, dense tensor")
        self._places.setdefault(id(tensor), len(self._tensors))
        self._tensors.append(Named(name, tensor))
        return len(self._tensors) - 1

    def place_of(self, tensor: torch.Tensor) -> int:
        """Adds a tensor that is not known yet, such as one that a function has captured."""
        known = self._places.get(id(tensor))
        return self.add(f"tensor {len(self._tensors)}", tensor) if known is None else known

    def describe(self) -> Described:
        blocks: list[Block] = []
        views: dict[int, View] = {}
        inputs = {}
        for overlap in _overlaps_among(self._tensors):
            block = self._block_of(overlap)
            for each in overlap.members:
                tensor, offset = each.tensor, min(each.span[0] - overlap.begin, block.size)
                layout = each.dtype, tensor.itemsize, tuple(tensor.shape), tensor.stride(), tensor.requires_grad
                views[id(each)] = View(each.name, len(blocks), offset, *layout)
                source = block.segments[-1].source if block.segments else "copy"
                inputs[each.name] = "made by `fill`" if each.name in self._filled else IN_WORDS[source]
            blocks.append(block)
        return Described(tuple(blocks), tuple(views[id(each)] for each in self._tensors), bytes(self._contents), inputs)

    def _block_of(self, overlap: Overlap) -> Block:
        first = overlap.members[0]
        segments = []
        if overlap.end > overlap.begin:
            alike = [each for each in overlap.members if each.dtype == first.dtype]
            segments.append(self._segment_of(overlap, alike, overlap.begin, overlap.end))
            if len(alike) < len(overlap.members):
                segments += [self._segment_of(overlap, [each], *each.span) for each in overlap.members]
        is_on_host = first.tensor.device.type == "cpu"
        address = first.tensor.untyped_storage().data_ptr() + overlap.begin
        misalignment = address % (HOST_ALIGNMENT if is_on_host else ALIGNMENT)
        return Block(first.name, overlap.end - overlap.begin, misalignment, not is_on_host, tuple(segments))

    def _segment_of(self, overlap: Overlap, members: Sequence[Named], begin: int, end: int) -> Segment:
        """Small tensors and indices travel by value. Of others, a sample gives a worker their distribution."""
        first, names = members[0], {each.name for each in members}
        place = begin - overlap.begin, end - overlap.begin, first.dtype
        if first.tensor.is_meta or (end - begin > MAX_COPIED_BYTES and names <= set(self._filled)):
            return Segment(*place, "normal")
        is_kept = not names.isdisjoint(self._kept)
        sample = _sample_of([each.tensor for each in members])
        if first.tensor.itemsize == 8 and not is_real(first.tensor.dtype) and not is_kept:
            if are_addresses(sample.tolist()):
                raise BadInput(f"'{first.name}' cannot travel: it holds addresses, which mean nothing to a worker")
        limit = MAX_COPIED_INDEX_BYTES if _may_be_indices(first.tensor, sample) else MAX_COPIED_BYTES
        is_copied = is_kept or end - begin <= limit
        if is_copied and len(self._contents) + end - begin > MAX_CONTENTS_BYTES:
            raise BadInput(
                f"'{first.name}' cannot travel: a call may keep the values of {MAX_CONTENTS_BYTES >> 20} MiB. "
                "Make it on the worker, with `fill`"
            )
        data = overlap.bytes_in(begin, end) if is_copied else sample.numpy().tobytes()
        self._contents += data
        stored = len(self._contents) - len(data), len(self._contents)
        return Segment(*place, "copy" if is_copied else "sample", hashlib.sha256(data).hexdigest(), stored)
