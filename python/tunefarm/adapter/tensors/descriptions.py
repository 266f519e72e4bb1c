"""What the caller tells a worker. Reading these needs neither PyTorch nor Triton."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

ALIGNMENT = 512  # A block's address keeps its remainder by this.
ABSENT = "default"  # stands for a parameter that only other configurations have
NO_OUTPUTS = "it changes none of its tensors and returns none"  # begins the error of such a call

ConfigKey = tuple[tuple[str, Any], ...]


def key_of(config: Mapping[str, Any]) -> ConfigKey:
    """Returns what is equal for a configuration whichever others it is listed with."""
    return tuple(sorted(item for item in config.items() if item[1] != ABSENT and item != ("num_ctas", 1)))


@dataclass(frozen=True)
class Segment:
    """A range of a block's bytes, and where its elements come from."""

    begin: int
    end: int
    dtype: str
    # The elements are these very bytes, are drawn from them, or are drawn from a normal distribution.
    source: Literal["copy", "sample", "normal"]
    digest: str = ""  # of those bytes
    place: tuple[int, int] = field(default=(0, 0), compare=False)  # of those bytes in the call's contents


@dataclass(frozen=True)
class View:
    """A tensor, which lies in a block."""

    name: str
    block: int
    offset: int  # in bytes
    dtype: str
    item_bytes: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    requires_grad: bool = False

    @property
    def end(self) -> int:
        last = sum((extent - 1) * stride for extent, stride in zip(self.shape, self.strides))
        return self.offset + (0 if 0 in self.shape else (last + 1) * self.item_bytes)


@dataclass(frozen=True)
class Block:
    """Memory that one or more tensors share. Later segments overwrite earlier ones."""

    name: str
    size: int
    misalignment: int
    is_on_device: bool
    segments: tuple[Segment, ...]


@dataclass(frozen=True)
class Launch:
    """How one configuration of a kernel is launched in one call."""

    keywords: dict[str, Any]  # the configuration's own, and those of the heuristics
    grid: tuple[int, ...]
    descriptors: dict[str, dict[str, Any]]  # the fields of tensor descriptors, as the hook left them
    error: str | None = None  # what the heuristics or the grid raised


@dataclass(frozen=True)
class Call:
    """One call of a kernel or a callable. Its pickles name tensors by their place in `views`."""

    blocks: tuple[Block, ...]
    views: tuple[View, ...]
    contents_file: str
    sizes: dict[str, int]
    arguments: bytes  # a dict by name; for a callable, a pair of that and the callable
    launches: bytes = b""  # of a kernel: a Launch for each ConfigKey
    hooks: bytes = b""  # of a kernel: the configurations' own hooks, by ConfigKey
    specialization: str = ""


@dataclass(frozen=True)
class Checks:
    rtol: float | None = None
    atol: float | None = None
    unchecked: tuple[str, ...] = ()  # tensors that configurations may leave differently
    zeroed: tuple[str, ...] = ()  # tensors that every launch must find zeroed
    may_use_tf32: bool = False


@dataclass(frozen=True)
class Subject:
    """What is the same in all calls."""

    version: str
    packages: dict[str, str]
    is_on_gpu: bool
    checks: Checks
    timer: str  # "events" or "graph"
    has_cold_cache: bool
    kernel: bytes | None  # None for a callable
    functions: bytes  # the user's `reference`, `fill`, `pre_hook`, `post_hook` and `do_bench`, in a dict


@dataclass(frozen=True)
class JitSource:
    """A function under one of Triton's decorators. A worker defines it anew, and imports no module of the user's."""

    decorator: Literal["jit", "gluon", "constexpr"]
    options: dict[str, Any]
    module: str
    qualified_name: str
    file: str
    first_line: int
    lines: tuple[str, ...]
    edited_source: str | None  # where Triton's copy differs from the lines
    # A function that calls itself is not among its own globals.
    globals: dict[str, Any] = field(default_factory=dict)
    closure: dict[str, Any] = field(default_factory=dict)
    attributes: dict[str, Any] = field(default_factory=dict)  # defaults and annotations
