"""The arguments that `tune_kernel` and `run_kernel` share, as a problem file."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from .._arguments import MOST_BYTES, SizedArguments, Workloads
from .._problem import problem_file
from ..adapter.memory import Array
from .arguments import Arguments
from .geometry import Geometry
from .refusals import refusal, refuse_device_settings
from .source import Source
from .space import Space

LONGEST_NAME = 150  # This leaves room for an objective in a problem's name.


@dataclass(frozen=True)
class KernelOptions:
    """What a script says of its kernel, by Kernel Tuner's names."""

    kernel_name: str
    kernel_source: Any
    problem_size: Any
    arguments: Sequence[Any]
    grid_div: Sequence[Any]
    lang: str | None
    smem_args: Mapping[str, Any] | None
    cmem_args: Mapping[str, Any] | None
    compiler_options: Sequence[str] | None
    defines: Mapping[str, Any] | None
    block_size_names: Sequence[str] | None


def begin_log(kernel_name: str, level: int | None) -> None:
    """Sends the logs to a file, as Kernel Tuner's `log` does."""
    if level:
        logging.basicConfig(filename=f"{kernel_name}{datetime.now():%Y%m%d-%H:%M:%S}.log", level=level)


class KernelProblem:
    def __init__(self, options: KernelOptions, space: Space) -> None:
        refuse_device_settings(space.values)
        self.name = " ".join(options.kernel_name.split())[:LONGEST_NAME]
        self._options = options
        self._space = space
        self._geometry = Geometry(space, options.problem_size, options.grid_div, options.block_size_names)
        usual_macros = {"kernel_tuner": 1} | self._geometry.macros
        self._source = Source(space, options.kernel_source, options.lang, options.defines, usual_macros)
        self.language = self._source.language
        self.arguments = Arguments(options.arguments, options.cmem_args)
        self._launches = self._make_launches()
        space.raise_reachable_errors()

    def _cuda_attributes(self) -> dict[str, Any]:
        shared = dict(self._options.smem_args or {})
        for name, given in (("smem_args", shared), ("cmem_args", self.arguments.constants)):
            if given and self.language != "cuda":
                raise refusal(f"`{name}` for OpenCL", "as in Kernel Tuner, declare that memory in the kernel")
        for key in shared.keys() - {"size"}:
            raise refusal(f"smem_args[{key!r}]", "give only 'size'")
        size = self._space.number("`smem_args`", shared["size"]) if shared else None
        return {"shared_memory": size, "constants": self.arguments.constants or None}

    def _make_launches(self) -> list[dict[str, Any]]:
        """Returns one for each kernel and list of arguments that a configuration may have."""
        name_for = self._source.kernel_name(self._options.kernel_name)
        common = {"local": self._geometry.local, "groups": self._geometry.groups} | self._cuda_attributes()
        calls = self._space.table(
            "a `Tunable`", lambda config: (name_for(config), self.arguments.names_for(config)), only_valid=True
        )
        launches = []
        for call in calls.results:
            when = calls.expression(call.__eq__, otherwise=False) if len(calls.results) > 1 else None
            launches.append({"kernel": call[0], "arguments": call[1], "when": when} | common)
        return launches

    def device_flag(self, device: int | str) -> str:
        return device if isinstance(device, str) else f"{self.language}:{device}"

    def workloads(self, expected: Mapping[str, Array]) -> Workloads:
        arrays = {name: argument.for_problem() for name, argument in self.arguments.by_name.items()}
        workloads = Workloads(SizedArguments(arrays, self._space.sizes, ()), expected or None)
        # An argument of zeros is not saved.
        saved = [*(each for each in workloads.arrays[0].values() if each.any()), *workloads.expected[0].values()]
        if (needed := sum(each.nbytes for each in saved)) > MOST_BYTES:
            raise refusal(
                f"`arguments` and `answer` of {needed >> 20} MiB",
                f"tune on up to {MOST_BYTES >> 20} MiB, or write a problem file, whose fills are made on the device",
            )
        workloads.any_may_change = True
        workloads.changes_to_tables = self.arguments.changes_to_tables()
        return workloads

    @contextmanager
    def written(self, workloads: Workloads, more_keys: Mapping[str, Any]) -> Iterator[Path]:
        problem = self._space.problem(self._space.confinement("callbacks" in more_keys))
        problem |= self._source.problem(self._options.compiler_options or ())
        problem |= {"name": self.name, "launch": self._launches, **more_keys}
        with problem_file(problem, self._source.files(), workloads) as path:
            yield path
