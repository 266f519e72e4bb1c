"""The role that fills Triton's cache, with no GPU and without PyTorch."""

import functools
import sys
from typing import Any

import triton
from triton.backends.compiler import GPUTarget

from .descriptions import Call, Launch, View, key_of
from .kernels import compile_kernel, keywords_for
from .protocol import Reply, VariantFault, text_of
from .unpacking import Unpacker, read_call, read_subject


def target_of(architecture: str) -> GPUTarget:
    if architecture.startswith("sm_"):
        return GPUTarget("cuda", int(architecture.removeprefix("sm_").rstrip("af")), 32)
    return GPUTarget("hip", architecture, 64 if architecture.startswith("gfx9") else 32)


class StubDriver:
    """Has all that Triton asks of a driver when it only compiles."""

    def __init__(self, architecture: str) -> None:
        self._architecture = architecture

    def get_current_target(self) -> GPUTarget:
        return target_of(self._architecture)

    def get_current_device(self) -> str:
        return self._architecture  # Triton keeps each device's programs apart by this.

    def get_current_stream(self, device: str) -> int:
        return 0


class StubTensor:
    """Has all that Triton specializes a program on."""

    def __init__(self, call: Call, view: View) -> None:
        self.dtype = sys.intern(f"torch.{view.dtype}")
        self.shape, self.data, self.device = view.shape, None, None
        self._block = call.blocks[view.block]
        self._offset = view.offset

    def data_ptr(self) -> int:
        return self._block.misalignment + self._offset

    def ptr_range(self) -> int:
        return self._block.size


class CompileService:
    def start(self, subject: str) -> None:
        self._subject = read_subject(subject, {"triton": triton.__version__})
        self._unpacker = Unpacker()
        assert self._subject.kernel is not None
        self._kernel = self._unpacker.load(self._subject.kernel)
        self._opened = functools.lru_cache(64)(self._open)

    def _open(self, file: str) -> tuple[Call, dict[str, Any], dict[Any, Launch]]:
        call = read_call(file)
        arguments, _ = self._unpacker.load(call.arguments, lambda view: StubTensor(call, call.views[view]))
        return call, arguments, self._unpacker.load(call.launches)

    def compile(self, call: str, config: dict[str, Any], architecture: str, max_shared_bytes: int | None) -> Reply:
        triton.runtime.driver.set_active(StubDriver(architecture))
        described, arguments, launches = self._opened(call)
        launch = launches[key_of(config)]
        program = f"{self._subject.version} {described.specialization} {launch.keywords}"
        _, facts = compile_kernel(self._kernel, keywords_for(launch, arguments), program)
        self._kernel.device_caches.clear()  # Each program's texts would stay in memory.
        if max_shared_bytes and facts["shared_bytes"] > max_shared_bytes:
            error = f"it needs {facts['shared_bytes']} bytes of shared memory, and a block may have {max_shared_bytes}"
            raise VariantFault("over_limits", error, **facts)
        return facts

    def diagnose(self, error: Exception) -> Reply:
        return {"problem": f"the kernel cannot be compiled on this worker: {text_of(error)}"}
