"""One call, as it is kept for a later campaign."""

import hashlib
import io
import json
import pickle
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from .._errors import BadInput
from ..adapter.tensors.descriptions import Call
from .pickling import TensorAt, pickled
from .tensor_table import TensorTable, are_addresses

Label = dict[str, Any]  # a configuration's parameters, each a number, a boolean or a text


def is_descriptor(value: object) -> bool:
    return hasattr(value, "block_shape") and hasattr(value, "base")


def tensors_in(name: str, value: Any) -> Iterator[tuple[str, torch.Tensor]]:
    """Yields the tensors that an argument is or holds, with the names by which a user can speak of them."""
    if isinstance(value, torch.Tensor):
        yield name, value
    elif is_descriptor(value) or type(value).__name__ == "TensorWrapper":
        yield from tensors_in(name, value.base)
    elif isinstance(value, torch.nn.Module):
        yield from ((f"{name}.{part}", each) for part, each in (*value.named_parameters(), *value.named_buffers()))
    elif isinstance(value, tuple | list | dict):
        for index, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from tensors_in(f"{name}[{index}]", each)


def all_tensors_in(arguments: Mapping[str, Any]) -> list[torch.Tensor]:
    return [tensor for name, value in arguments.items() for _, tensor in tensors_in(name, value)]


@dataclass(frozen=True)
class PackedCall:
    """The files of one call, and what a problem file says of it."""

    sizes: dict[str, int]
    description: bytes
    contents: bytes
    inputs: dict[str, str]
    voters: Sequence[Label]
    configurations: Sequence[Label] | None = None  # those that may be tried, unless all may
    specialization: str = ""

    @staticmethod
    def stem_for(sizes: Mapping[str, int]) -> str:
        return "call-" + hashlib.sha256(json.dumps(sizes, sort_keys=True).encode()).hexdigest()[:16]


@dataclass
class CallPacker:
    """Packs the parts of one call. All share one table of tensors."""

    arguments: Mapping[str, Any]
    kept: Collection[str]
    filled: Collection[str]
    _table: TensorTable = field(init=False)

    def __post_init__(self) -> None:
        self._table = TensorTable(self.kept, self.filled)
        placed = dict(self.arguments)
        for name, value in self.arguments.items():
            places = [self._table.add(*each) for each in tensors_in(name, value)]
            if isinstance(value, torch.Tensor):
                placed[name] = TensorAt(places[0])  # Each name gets a tensor of its own, even if two are one here.
            elif type(value) is int and are_addresses([value]):
                raise BadInput(f"'{name}' cannot travel: it is an address; pass the tensor itself")
        self.arguments = placed

    def pickled(self, value: Any, what: str) -> bytes:
        return pickled(value, what, self._table)

    def pickled_arguments(self, function: Any = None) -> bytes:
        try:
            return self.pickled((self.arguments, function), "the function")
        except BadInput:
            for name, value in self.arguments.items():
                self.pickled(value, f"the argument '{name}'")  # It raises the error that names the argument.
            raise

    def finish(self, sizes: dict[str, int], **parts: Any) -> tuple[bytes, bytes, dict[str, str]]:
        """Returns the call's description, its contents as an .npy file, and what its tensors hold in words."""
        described = self._table.describe()
        call = Call(described.blocks, described.views, PackedCall.stem_for(sizes) + ".npy", sizes, **parts)
        contents = io.BytesIO()
        np.save(contents, np.frombuffer(described.contents, np.uint8))
        return pickle.dumps(call), contents.getvalue(), described.inputs
