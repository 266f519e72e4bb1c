"""A kernel as the farm knows it: its function, how it is checked, and its version."""

import hashlib
import inspect
import numbers
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from triton.runtime.autotuner import Autotuner, Heuristics

from .._errors import BadInput
from .._tensors.jit_sources import is_interpreted, is_jit, texts_of
from ._configs import ConfigList

MAX_NAME_CHARACTERS = 60
LARGEST_SIZE = 2**63 - 1


@dataclass(frozen=True)
class Rules:
    """How configurations are checked and timed."""

    reference: Callable[..., Any] | None = None
    fill: Mapping[str, Callable[..., Any]] = field(default_factory=dict)
    pre_hook: Callable[..., Any] | None = None
    post_hook: Callable[..., Any] | None = None
    do_bench: Callable[..., Any] | None = None
    rtol: float | None = None
    atol: float | None = None
    zeroed: Sequence[str] = ()
    unchecked: Sequence[str] = ()
    keep: Sequence[str] = ()
    allow: Sequence[str] = ()
    uses_graphs: bool = False
    has_cold_cache: bool = True

    @property
    def functions(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("reference", "fill", "pre_hook", "post_hook", "do_bench")}


def _is_size(value: Any) -> bool:
    return isinstance(value, numbers.Integral) and not isinstance(value, bool) and 0 <= int(value) <= LARGEST_SIZE


def _text_of_key(value: Any) -> str:
    return str(tuple(value.shape)) if hasattr(value, "data_ptr") else " ".join(texts_of(value))


class Kernel:
    def __init__(self, decorated: Any, keys: Sequence[str], rules: Rules, name: str | None) -> None:
        self.heuristics: list[Mapping[str, Callable[..., Any]]] = []  # the outermost first
        while isinstance(decorated, Heuristics):
            self.heuristics.append(decorated.values)
            decorated = decorated.fn
        if isinstance(decorated, Autotuner):
            raise BadInput(f"'{decorated.base_fn.__name__}' has two autotune decorators; join their configurations")
        if not is_jit(decorated):
            raise BadInput(
                f"autotune goes above @triton.jit or @triton.heuristics, and was given a {type(decorated).__name__}. "
                "Any other callable is tuned by tunefarm.tune_function"
            )
        self.function, self.rules = decorated, rules
        self.name = name or str(decorated.fn.__name__)
        self.is_interpreted = is_interpreted(decorated)
        self.parameters = dict(inspect.signature(decorated.fn).parameters)
        self.keys = [each for each in keys if each in self.parameters]
        named = {"reset_to_zero": rules.zeroed, "unchecked": rules.unchecked, "keep": rules.keep, "fill": rules.fill}
        for what, names in named.items():
            for each in (each for each in names if each.partition("[")[0] not in self.parameters):
                raise BadInput(f"`{what}` names '{each}', which is no argument of '{self.name}'")

    def sizes_in(self, arguments: Mapping[str, Any]) -> dict[str, int]:
        """Returns the keys that are counts. A choice for other counts is made from the ones that were tuned."""
        return {name: int(arguments[name]) for name in self.keys if name in arguments and _is_size(arguments[name])}

    def problem_name(self, arguments: Mapping[str, Any]) -> str:
        """A problem's calls share their types, the functions that they pass, and the keys that are no counts."""
        sizes = self.sizes_in(arguments)
        given = {name: arguments[name] for name in self.parameters if name in arguments}
        holders = {
            name: getattr(each, "base", each) if hasattr(each, "block_shape") else each for name, each in given.items()
        }
        dtypes = {name: str(each.dtype) for name, each in holders.items() if hasattr(each, "data_ptr")}
        keys = {name: "size" if name in sizes else _text_of_key(given[name]) for name in self.keys if name in given}
        keys |= {name: _text_of_key(each) for name, each in given.items() if is_jit(each)}
        digest = hashlib.sha256(repr((list(self.parameters), dtypes, keys)).encode()).hexdigest()
        first_dtype = [each.rpartition(".")[2] for each in dtypes.values()][:1]
        return "-".join([re.sub(r"[^\w.-]", "_", self.name)[:MAX_NAME_CHARACTERS], *first_dtype, digest[:6]])

    def may_use_tf32(self) -> bool:
        return any(re.search(r"\bdot\w*\(", text) for text in texts_of(self.function))


@dataclass(frozen=True)
class Version:
    """A kernel with its configurations. The hash covers all that makes a winner stale when it changes."""

    kernel: Kernel
    configs: ConfigList
    packages: dict[str, str]
    hash: str

    @classmethod
    def of(cls, kernel: Kernel, configs: ConfigList, packages: dict[str, str], pruners: Sequence[str]) -> "Version":
        values = (value for each in configs.all.values() for value in each.config.kwargs.values())
        functions = list({id(value): value for value in values if callable(value)}.values())
        hooks = list(dict.fromkeys(each.config.pre_hook for each in configs.all.values()))
        heuristics = [list(each.items()) for each in kernel.heuristics]
        rules = list((vars(kernel.rules) | {"fill": list(kernel.rules.fill.items())}).items())
        texts = [
            *texts_of([kernel.function, functions, hooks, heuristics, pruners, rules]),
            repr(list(configs.all)),
            repr(packages),
        ]
        return cls(kernel, configs, packages, hashlib.sha256("\0".join(texts).encode()).hexdigest()[:32])
