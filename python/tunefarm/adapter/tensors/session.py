"""The role that holds the device, and launches, checks and times configurations."""

import contextlib
import sys
import weakref
from collections.abc import Sequence
from typing import Any

import torch

from .blocks import DeviceBlock
from .descriptions import Block, Call
from .fences import NoFences, fenced_copy_of
from .programs import Config, KernelProgram, Program
from .protocol import ProblemFault, Reply, text_of
from .timers import GpuTimer, Timer
from .trials import Trials
from .unpacking import Unpacker, read_call, read_subject
from .workload import Workload

HOST_BYTES_OF_CALLS = 2 << 30  # Calls that were not used last are dropped beyond this, or half of a GPU's memory.
COPIES_OF_A_BLOCK = 3  # on average: itself, its initial contents and what is expected


def _has_no_memory(error: BaseException | None) -> bool:
    return error is not None and (
        isinstance(error, torch.OutOfMemoryError | MemoryError) or _has_no_memory(error.__cause__)
    )


class Session:
    """Its public methods are the requests. Most are passed to the Trials of the call that they name."""

    def __init__(self) -> None:
        self._timer = Timer(has_cold_cache=False)
        self._blocks: weakref.WeakValueDictionary[Any, DeviceBlock] = weakref.WeakValueDictionary()
        self._open: dict[str, Trials] = {}  # the one that was used last is last
        self._references: dict[str, tuple[Config | None, bool]] = {}  # as `expect` gave them, for a dropped call

    def start(self, subject: str) -> None:
        self._subject = read_subject(subject)
        self._device = torch.device("cpu")
        self._room = HOST_BYTES_OF_CALLS
        try:
            if self._subject.is_on_gpu:
                self._device = torch.device("cuda", 0)
                self._timer = GpuTimer(self._subject.has_cold_cache)
                self._room = torch.cuda.mem_get_info()[0] // 2
            self._unpacker = Unpacker(self._device)
            self._functions = self._unpacker.load(self._subject.functions)
            self._kernel = self._subject.kernel and self._unpacker.load(self._subject.kernel)
        except Exception as error:
            raise ProblemFault(f"this worker's {sys.executable} cannot run it: {text_of(error)}") from error
        if "triton" in sys.modules:
            # Kernels that make tensor descriptors on the device need memory for them.
            sys.modules["triton"].set_allocator(
                lambda size, alignment, stream: torch.empty(size, dtype=torch.int8, device=self._device)
            )

    def open(self, call: str) -> None:
        self._trials(call).workload.restore()

    def load(self, call: str, config: Config, inputs: str) -> Reply:
        return self._trials(call).load(config)

    def vote(self, call: str, config: Config, inputs: str, is_first: bool) -> Reply:
        return self._trials(call).vote(config, inputs == "redrawn", is_first)

    def expect(self, call: str, reference: Config | None, redraws: bool) -> Reply:
        self._references.pop(call, None)
        has_redrawn = self._trials(call).expect(reference, redraws)
        self._references[call] = reference, has_redrawn
        return {"has_redrawn": has_redrawn}

    def check(self, call: str, config: Config, inputs: str, runs: int) -> None:
        self._trials(call).check(config, inputs == "redrawn", runs)

    def time(self, call: str, config: Config, inputs: str, launches: int) -> Reply:
        return {"times_ms": self._trials(call).time(config, inputs == "fresh", launches)}

    def judge(self, call: str, config: Config, inputs: str) -> None:
        self._trials(call).judge(config)

    def fence(self, call: str, config: Config, inputs: str, side: str) -> Reply:
        if not self._kernel:
            return {"unable": "libraries that a callable uses may read past a tensor on purpose"}
        trials = self._trials(call)
        trials.settle()
        trials.workload.restore()
        try:
            with contextlib.ExitStack() as fences:
                copies = [fences.enter_context(fenced_copy_of(block.memory, side)) for block in trials.workload.blocks]
                program = self._program(trials.program.call, copies)
                program.before_launch(config)
                program.launcher(config)()
                self._timer.wait()
        except NoFences as error:
            return {"unable": str(error)}
        return {}

    def diagnose(self, error: Exception) -> Reply:
        try:
            self._timer.wait()
        except RuntimeError as fault:
            return {"status": "crash", "error": text_of(fault)}
        for trials in list(self._open.values())[-1:]:
            trials.workload.spoil()
        if _has_no_memory(error):
            return {"status": "over_limits", "error": text_of(error), "is_machine_bound": True}
        is_too_large = type(error).__name__ == "OutOfResources"
        return {"status": "over_limits" if is_too_large else "launch_error", "error": text_of(error)}

    def _trials(self, file: str) -> Trials:
        if self._open and (last := next(reversed(self._open))) != file:
            self._open[last].settle()
        if file in self._open:
            self._open[file] = self._open.pop(file)
            return self._open[file]
        call = read_call(file)
        self._make_room_for(call)
        blocks = [self._block(call, block) for block in call.blocks]
        workload = Workload(call, blocks, self._subject.checks)
        program = self._program(call, [block.memory for block in blocks])
        trials = self._open[file] = Trials(program, workload, self._timer, self._subject.timer, self._functions)
        if file in self._references:
            trials.expect(*self._references[file])
        return trials

    def _make_room_for(self, call: Call) -> None:
        def bytes_needed() -> int:
            calls = [call, *(trials.program.call for trials in self._open.values())]
            return COPIES_OF_A_BLOCK * sum(block.size for block in {block for each in calls for block in each.blocks})

        while self._open and bytes_needed() > self._room:
            del self._open[next(iter(self._open))]

    def _block(self, call: Call, block: Block) -> DeviceBlock:
        views = tuple(view for view in call.views if call.blocks[view.block] is block)
        fills = [(view, self._functions["fill"][view.name]) for view in views if view.name in self._functions["fill"]]
        zeroed = [view for view in views if view.name in self._subject.checks.zeroed]
        key = block, views if fills or zeroed else ()
        if (found := self._blocks.get(key)) is None:
            device = self._device if block.is_on_device else torch.device("cpu")
            is_pinned = device != self._device  # A GPU can read no other memory of the host.
            found = self._blocks[key] = DeviceBlock(block, call.contents_file, device, fills, zeroed, is_pinned)
        return found

    def _program(self, call: Call, memories: Sequence[torch.Tensor]) -> Program:
        if not self._kernel:
            return Program(call, memories, self._unpacker, checks_gradients=self._functions["reference"] is None)
        return KernelProgram(call, memories, self._unpacker, self._kernel, self._subject.version, self._functions)
