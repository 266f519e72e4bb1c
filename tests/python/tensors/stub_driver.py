"""Lets a kernel be compiled for an H100, and "launched", where there is no GPU."""

from types import SimpleNamespace

import triton
from triton.backends.compiler import GPUTarget


class StubDriver:
    """Counts launches, and runs nothing."""

    def __init__(self):
        self.launches = 0
        self.utils = SimpleNamespace(
            get_device_properties=lambda device: {"max_shared_mem": 232448},
            load_binary=lambda *arguments: (1, 1, 32, 0, 1024),
        )

    def get_current_target(self):
        return GPUTarget("cuda", 90, 32)

    def get_current_device(self):
        return 0

    def get_current_stream(self, device):
        return 0

    def launcher_cls(self, source, metadata):
        return self._launch

    def _launch(self, *arguments):
        self.launches += 1


def activate():
    driver = StubDriver()
    triton.runtime.driver.set_active(driver)
    return driver
