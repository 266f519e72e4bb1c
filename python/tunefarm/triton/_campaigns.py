"""Recording a kernel's calls, and tuning them."""

import torch

from .._campaign import PathLike
from .._results import Result
from .._tensors.local import kind_of_device, on_current_gpu, temporary_folder, variables_for_workers
from .._tensors.pickling import pickled
from .._tensors.recording import Heading, Recording
from .._tensors.spaces import Axes
from ..adapter.tensors.descriptions import Checks, Subject
from ._calls import KernelCall
from ._configs import Listed
from ._kernel import Version
from ._settings import Settings


def _subject_of(version: Version) -> Subject:
    kernel = version.kernel
    rules, is_on_gpu = kernel.rules, not kernel.is_interpreted
    return Subject(
        version=version.hash,
        packages=version.packages,
        is_on_gpu=is_on_gpu,
        checks=Checks(rules.rtol, rules.atol, tuple(rules.unchecked), tuple(rules.zeroed), kernel.may_use_tf32()),
        timer="graph" if rules.uses_graphs and is_on_gpu else "events",
        has_cold_cache=rules.has_cold_cache,
        kernel=pickled(kernel.function, f"the kernel '{kernel.name}'"),
        functions=pickled(rules.functions, f"a hook, `reference` or `fill` of '{kernel.name}'"),
    )


def _heading_of(version: Version, name: str, settings: Settings) -> Heading:
    kernel, labels = version.kernel, [each.label for each in version.configs.all.values()]
    return Heading(
        name=name,
        version=version.hash,
        parameters=Axes.of(labels).values,
        packages=version.packages,
        device=kind_of_device(not kernel.is_interpreted),
        is_kernel=True,
        is_interpreted=kernel.is_interpreted,
        has_reference=kernel.rules.reference is not None,
        architecture=settings.target if kernel.is_interpreted else None,
        allow=list(kernel.rules.allow),
        default=labels[0],
    )


def record(version: Version, call: KernelCall, allowed: Listed, settings: Settings, root: PathLike) -> Recording:
    packed = call.packed(allowed)
    recording = Recording.begin(root, _heading_of(version, call.name, settings), _subject_of(version))
    recording.add(packed)
    return recording


def tune(version: Version, call: KernelCall, allowed: Listed, settings: Settings) -> Result:
    # The workers' Python begins its imports while the call is packed.
    variables = variables_for_workers(call.kernel.is_interpreted, settings.options, settings.python)
    torch.cuda.empty_cache()  # The workers need that memory.
    with temporary_folder() as folder:
        recording = record(version, call, allowed, settings, folder)
        return recording.tune(on_current_gpu(settings.options, call.gpu), settings.python, variables)
