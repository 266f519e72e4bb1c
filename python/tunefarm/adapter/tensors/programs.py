"""What is tuned, bound to one call's tensors: a Triton kernel or any callable."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch

from ..calls import named_by
from .blocks import tensor_in
from .descriptions import Call, key_of
from .protocol import ProblemFault, Reply, VariantFault, text_of
from .unpacking import Unpacker
from .workload import Launcher

Config = Mapping[str, Any]


def _rewind_random_numbers() -> None:
    """Gives every launch the same dropout masks, so that results can be compared."""
    torch.default_generator.manual_seed(0)
    if torch.cuda.is_initialized():
        torch.cuda.manual_seed(0)


class Program:
    """A callable, which takes the arguments, sizes and parameters that it names."""

    launches_to_load = True  # as it may compile at its first call

    def __init__(
        self, call: Call, memories: Sequence[torch.Tensor], unpacker: Unpacker, checks_gradients: bool = False
    ) -> None:
        self.call, self._checks_gradients = call, checks_gradients
        self.tensors = [tensor_in(memories[view.block], view) for view in call.views]
        self.arguments, self._function = unpacker.load(call.arguments, self.tensors.__getitem__)
        self._leaves = [each for each in self.tensors if each.requires_grad]

    def load(self, config: Config) -> Reply:
        """Does all that only a first launch would, and returns the facts of the build."""
        self.launcher(config)()
        return {}

    def launcher(self, config: Config) -> Launcher:
        keywords = named_by(self._function, {**self.call.sizes, **self.arguments, **config})

        def launch() -> Any:
            self.forget_gradients()  # A graph's capture must see this too, or its replays would add them up.
            returned = self._function(**keywords)
            return (returned, [each.grad for each in self._leaves]) if self._checks_gradients else returned

        return launch

    def forget_gradients(self) -> None:
        for leaf in self._leaves:
            leaf.grad = None

    def before_launch(self, config: Config) -> None:
        """Does what is not timed."""
        _rewind_random_numbers()

    def after_launch(self) -> None:
        """Does what may undo the last launch, unless it has. That must have been judged."""


class KernelProgram(Program):
    launches_to_load = False

    def __init__(
        self,
        call: Call,
        memories: Sequence[torch.Tensor],
        unpacker: Unpacker,
        kernel: Any,
        version: str,
        functions: Mapping[str, Any],
    ) -> None:
        super().__init__(call, memories, unpacker)
        self._kernel, self._version, self._functions = kernel, version, functions
        self._launches = unpacker.load(call.launches)
        self._hooks = unpacker.load(call.hooks, self.tensors.__getitem__)
        self._hooked: dict[str, Any] | None = None  # the arguments of the launch whose post_hook is due

    def _keywords(self, config: Config) -> dict[str, Any]:
        from .kernels import keywords_for

        return keywords_for(self._launches[key_of(config)], self.arguments)

    def load(self, config: Config) -> Reply:
        import triton

        from .kernels import compile_kernel

        if triton.knobs.runtime.interpret:
            return {}
        program = f"{self._version} {self.call.specialization} {self._launches[key_of(config)].keywords}"
        compiled, facts = compile_kernel(self._kernel, self._keywords(config), program)
        try:
            compiled._init_handles()
        except triton.OutOfResources as error:
            raise VariantFault("over_limits", text_of(error), **facts) from error
        return facts | {"registers": compiled.n_regs, "spill_bytes": 4 * compiled.n_spills}

    def launcher(self, config: Config) -> Launcher:
        """A configuration's own hook runs at each real launch too, so it is timed."""
        keywords, grid = self._keywords(config), self._launches[key_of(config)].grid
        hook = self._hooks.get(key_of(config))

        def launch() -> None:
            if hook:
                hook({**keywords, "grid": grid})
            self._kernel.run(grid=grid, warmup=False, **keywords)

        return launch

    def before_launch(self, config: Config) -> None:
        if self._functions.get("pre_hook") or self._functions.get("post_hook"):
            self._hooked = self._keywords(config)
        if pre_hook := self._functions.get("pre_hook"):
            pre_hook(self._hooked)

    def after_launch(self) -> None:
        hooked, self._hooked = self._hooked, None
        if hooked is not None and (post_hook := self._functions.get("post_hook")):
            post_hook(hooked, exception=None)


class ReferenceFunction:
    """Runs the user's reference as if it were a configuration: what it returns for an argument is put there."""

    def __init__(self, function: Callable[..., Any], program: Program) -> None:
        self._function, self._program = function, program
        self._arguments = {name: each for name, each in program.arguments.items() if isinstance(each, torch.Tensor)}
        self._arguments |= {view.name: tensor for view, tensor in zip(program.call.views, program.tensors)}
        self.outputs: list[int] = []  # the blocks that it has named

    def __call__(self) -> Any:
        given = named_by(self._function, {**self._program.call.sizes, **self._program.arguments})
        self._program.forget_gradients()
        _rewind_random_numbers()
        returned = self._function(**given)
        if isinstance(returned, torch.Tensor) and (name := self._argument_for(returned, given)):
            returned = {name: returned}
        is_of_kernel = isinstance(self._program, KernelProgram)
        if isinstance(returned, Mapping) and (is_of_kernel or returned.keys() <= self._arguments.keys()):
            results = {name: torch.as_tensor(value).detach().clone() for name, value in returned.items()}
            for name, result in results.items():
                self._put(name, result)
            return None
        if is_of_kernel and returned is not None:
            raise ProblemFault("`reference` must return a dict of the outputs by their arguments' names")
        return returned

    def _argument_for(self, result: torch.Tensor, given: Mapping[str, Any]) -> str | None:
        """Returns the one argument of that shape which the reference does not read, or that a kernel updates."""
        alike = [name for name, tensor in self._arguments.items() if tensor.shape == result.shape]
        unread = [name for name in alike if name not in given and name in self._program.arguments]
        names = unread or (alike if isinstance(self._program, KernelProgram) else [])
        return names[0] if len(names) == 1 else None

    def _put(self, name: str, result: torch.Tensor) -> None:
        if name not in self._arguments:
            raise ProblemFault(f"`reference` gives '{name}', which is none of the tensors {list(self._arguments)}")
        target = self._arguments[name]
        if result.numel() != target.numel():
            raise ProblemFault(f"`reference` gives {tuple(result.shape)} for '{name}', which is {tuple(target.shape)}")
        target.detach().copy_(result.reshape(target.shape))
        place = next(index for index, tensor in enumerate(self._program.tensors) if tensor is target)
        self.outputs.append(self._program.call.views[place].block)
