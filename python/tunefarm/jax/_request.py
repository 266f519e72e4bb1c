"""What is asked of XLA."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ._sites import Site

Order = tuple[int, ...]  # dimensions from major to minor, as JAX lists them


@dataclass(frozen=True)
class Request:
    """The layouts that differ from XLA's defaults. Arguments and results go by their places among the leaves."""

    arguments: Mapping[int, Order] = field(default_factory=dict)
    results: Mapping[int, Order] = field(default_factory=dict)
    constraints: Mapping[Site, Order] = field(default_factory=dict)

    @property
    def changes(self) -> int:
        return len(self.arguments) + len(self.results) + len(self.constraints)
