"""One call's tensors on the device, and what a launch must make of them."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch.utils._pytree import tree_leaves

from .blocks import POISON, Contents, DeviceBlock, dtype_named, elements_in, is_real
from .comparing import Expected, Tolerances, is_poison
from .descriptions import Call, Checks
from .protocol import VariantFault

Launcher = Callable[[], Any]  # launches once, and returns what the callable returns


@dataclass(frozen=True)
class Region:
    """A range of a block that is compared as one flat array, gaps between strided elements included."""

    name: str
    block: int
    begin: int
    end: int
    dtype: torch.dtype


@dataclass
class Answer:
    """What a launch has left. Blocks that are not here must stay as they were."""

    regions: dict[Region, Expected]
    returned: list[Expected]
    shapes: list[tuple[int, ...]]  # of the returned tensors


def _regions_of(call: Call, unchecked: Sequence[str]) -> Iterator[Region]:
    for index, block in enumerate(call.blocks):
        views = [view for view in call.views if view.block == index]
        checked = [view for view in views if view.name not in unchecked]
        if len(checked) == len(views) and len({view.dtype for view in views}) == 1:
            names = " and ".join(f"'{view.name}'" for view in views)
            yield Region(names, index, 0, block.size, dtype_named(views[0].dtype))
        else:
            yield from (Region(f"'{v.name}'", index, v.offset, v.end, dtype_named(v.dtype)) for v in checked)


def _flat_tensors_in(returned: Any) -> list[torch.Tensor]:
    tensors = [each.detach() for each in tree_leaves(returned) if isinstance(each, torch.Tensor)]
    return [(torch.view_as_real(each) if each.is_complex() else each).contiguous().view(-1) for each in tensors]


def _shapes_in(returned: Any) -> list[tuple[int, ...]]:
    return [tuple(each.shape) for each in tree_leaves(returned) if isinstance(each, torch.Tensor)]


def _on_host(flags: Sequence[torch.Tensor]) -> list[bool]:
    """Waits once for all flags of the device, if all are there."""
    if len({flag.device for flag in flags}) != 1:
        return list(map(bool, flags))
    return list(torch.stack(list(flags)).tolist())


class Workload:
    def __init__(self, call: Call, blocks: Sequence[DeviceBlock], checks: Checks) -> None:
        self.blocks = blocks
        self._call = call
        self._regions = list(_regions_of(call, checks.unchecked))
        self._tolerances = Tolerances(checks, (dtype_named(view.dtype) for view in call.views))
        self._scratch = {view.block for view in call.views if view.name in checks.unchecked}
        self._outputs: set[int] = set()  # blocks that the reference writes on the usual inputs
        self._poisoned: set[int] = set()
        self.expected: dict[bool, Answer] = {}  # by whether the inputs are redrawn
        for index in self._scratch:
            blocks[index].is_written = True

    def has_changed_scratch(self) -> bool:
        return any(_on_host([self.blocks[index].has_changed() for index in self._scratch]))

    def restore(self, is_redrawn: bool = False) -> None:
        for index, block in enumerate(self.blocks):
            if index in self._poisoned:
                block.memory.fill_(POISON)
            else:
                is_output = index in self._outputs
                block.restore(Contents(is_redrawn, is_redrawn and not is_output, is_redrawn and is_output))

    def perturb_inputs(self) -> None:
        factor = random.uniform(0.5, 1)
        for index, block in enumerate(self.blocks):
            if index not in self._poisoned:
                block.perturb(factor)

    def forget_stray_writes(self) -> None:
        """Has any block restored that a launch has changed where it must not."""
        flags = [block.has_broken_guards() if block.is_written else block.has_changed() for block in self.blocks]
        if any(_on_host(flags)):
            self.spoil()

    def find_writes(self) -> set[int]:
        """Returns the blocks that have changed since restore(), which are restored from now on."""
        self._require_whole_guards(range(len(self.blocks)))
        changed = {index for index, flag in enumerate(_on_host([b.has_changed() for b in self.blocks])) if flag}
        for index in changed:
            self.blocks[index].is_written = True
        return changed

    def learn_outputs(self, launch: Launcher) -> None:
        """Must precede redrawn inputs, in which an accumulator stays zero and an input does not."""
        self.restore()
        returned = launch()
        self._outputs = self.find_writes()
        if not self._outputs and not _shapes_in(returned):
            self._outputs = self._find_rewritten_integers(launch)

    def _find_rewritten_integers(self, launch: Launcher) -> set[int]:
        """A launch seems to write nothing if its outputs hold the right values already, as after an earlier call.
        Redrawn reals show most such outputs, and clearing each block of integers in turn shows the others."""
        found = set()
        for index in (index for index, block in enumerate(self.blocks) if block.has_only_integers):
            self.restore()
            self.blocks[index].restore(Contents(clears_integers=True))
            launch()
            found |= self.find_writes() & {index}
        return found

    def expect(self, launch: Launcher, named: Sequence[int], redraws: bool) -> None:
        """Takes what the launch leaves as right. The `named` blocks are outputs even if they do not change."""
        self._poisoned.clear()
        self.expected = {False: self.answer_of(launch, False, named)}
        self._outputs = {region.block for region in self.expected[False].regions} | self._scratch
        if redraws and not self._outputs and not self.expected[False].returned:
            self._outputs = self._find_rewritten_integers(launch)
        if redraws:
            self.expected[True] = self.answer_of(launch, True, named)

    def answer_of(self, launch: Launcher, is_redrawn: bool, named: Sequence[int] = ()) -> Answer:
        assert not self._poisoned, "answers are taken before any block is poisoned"
        self.restore(is_redrawn)
        returned = launch()
        written = self.find_writes() | set(named)
        answer = Answer({}, [], _shapes_in(returned))
        for region in (each for each in self._regions if each.block in written):
            block = self.blocks[region.block]
            block.is_written = True
            before = self._elements(region, block.initial())
            answer.regions[region] = self._tolerances.expect(region.name, self._elements(region), before)
        for index, tensor in enumerate(_flat_tensors_in(returned)):
            answer.returned.append(self._tolerances.expect(f"result {index}", tensor))
        return answer

    def difference_from(self, answer: Answer, returned: Any) -> str | None:
        """Judges what the last launch has left."""
        outputs = {region.block for region in answer.regions} | self._scratch
        self._require_whole_guards(sorted(outputs))
        inputs = [index for index in range(len(self.blocks)) if index not in outputs]
        for index, has_changed in zip(inputs, _on_host([self.blocks[index].has_changed() for index in inputs])):
            if has_changed:
                self._require_whole_guards([index])
                self.spoil()
                return (
                    f"it changes '{self._call.blocks[index].name}', which the reference leaves as it was; if that "
                    "is scratch memory, name it in `unchecked`"
                )
        pairs = [(expected, self._elements(region)) for region, expected in answer.regions.items()]
        if answer.returned:
            if (shapes := _shapes_in(returned)) != answer.shapes:
                return f"it returns tensors of the shapes {shapes}, and the reference {answer.shapes}"
            pairs += zip(answer.returned, _flat_tensors_in(returned))
        return next(filter(None, (expected.difference_of(got) for expected, got in pairs)), None)

    def poison_pure_outputs(self, launch: Launcher) -> None:
        """Finds the outputs whose former contents do not matter to a right configuration. From now on they start
        poisoned, so that an element which is left out shows even if it held the right value already."""
        always = [{region.block for region in answer.regions} for answer in self.expected.values()]
        for index in sorted(set.union(*always) - self._scratch):
            if all(is_real(region.dtype) for region in self._regions if region.block == index):
                self._try_poison(index, launch)

    def _try_poison(self, index: int, launch: Launcher) -> None:
        block = self.blocks[index]
        regions = [region for region in self._regions if region.block == index]
        trials: dict[bool, Answer] = {}
        for is_redrawn, answer in self.expected.items():
            self.restore(is_redrawn)
            block.memory.fill_(POISON)
            returned = launch()
            trial = trials[is_redrawn] = Answer(dict(answer.regions), answer.returned, answer.shapes)
            for region in regions:
                before = self._elements(region, block.initial())
                old = answer.regions.get(region) or self._tolerances.expect(region.name, before)
                # An element that the reference computes from its former value is a NaN now, and so is no longer right.
                is_kept = old.elements.view(torch.uint8).eq(before.view(torch.uint8)).view(len(before), -1).all(1)
                unwritten = is_poison(self._elements(region)) & is_kept
                trial.regions[region] = Expected(
                    old.name, old.elements, old.rtol, old.atol, unwritten if bool(unwritten.any()) else None
                )
            if self.difference_from(trial, returned):
                return
        self.expected = trials
        self._poisoned.add(index)

    def _elements(self, region: Region, memory: torch.Tensor | None = None) -> torch.Tensor:
        memory = self.blocks[region.block].memory if memory is None else memory
        return elements_in(memory, region.begin, region.end, region.dtype)

    def _require_whole_guards(self, indices: Sequence[int]) -> None:
        for index, is_broken in zip(indices, _on_host([self.blocks[index].has_broken_guards() for index in indices])):
            if is_broken:
                self.spoil()
                raise VariantFault("wrong_result", f"it writes outside '{self._call.blocks[index].name}'")

    def spoil(self) -> None:
        """Has all blocks restored before the next launch, as the last may have written anywhere."""
        for block in self.blocks:
            block.spoil()
