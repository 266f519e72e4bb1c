"""An application's side of the stand-in CUDA driver. A process loads its driver once, so tests run these in a child."""

import ctypes

import numpy as np

driver = ctypes.CDLL("libcuda.so.1")
Handle = ctypes.c_void_p


def call(name, *arguments):
    wide = [ctypes.c_size_t(each) if isinstance(each, int) else each for each in arguments]
    return getattr(driver, name)(*wide)


def made(name, *arguments):
    """Returns the handle that a call gives through its first argument."""
    handle = Handle()
    assert call(name, ctypes.byref(handle), *arguments) == 0, name
    return handle.value


assert call("cuInit", 0) == 0
assert call("cuCtxPushCurrent_v2", made("cuDevicePrimaryCtxRetain", 0)) == 0


class Array:
    """Device memory, as CuPy and Numba describe theirs."""

    def __init__(self, values, typestr=None):
        self.host = np.ascontiguousarray(values)
        self.typestr = typestr or self.host.dtype.str
        self.address = made("cuMemAlloc_v2", max(self.host.nbytes, 1))
        self.set(self.host)

    @property
    def __cuda_array_interface__(self):
        return {"shape": self.host.shape, "typestr": self.typestr, "data": (self.address, False), "version": 3}

    def set(self, values):
        self.host[...] = values
        assert call("cuMemcpyHtoD_v2", self.address, self.host.ctypes.data, self.host.nbytes) == 0

    def get(self):
        assert call("cuCtxSynchronize") == 0
        assert call("cuMemcpyDtoH_v2", self.host.ctypes.data, self.address, self.host.nbytes) == 0
        return self.host.copy()


def new_stream():
    return made("cuStreamCreate", 1)


def captured(stream, work):
    """Returns the result of ending a capture of `work`, and a function that replays it on a stream."""
    assert call("cuStreamBeginCapture_v2", stream, 0) == 0
    work()
    graph = Handle()
    if result := call("cuStreamEndCapture", stream, ctypes.byref(graph)):
        return result, None
    executable = made("cuGraphInstantiateWithFlags", graph, 0)
    return 0, lambda on: call("cuGraphLaunch", executable, on)
