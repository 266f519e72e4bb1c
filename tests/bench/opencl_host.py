"""Launches a bundle's kernel on the first OpenCL processor, through the runtime library, as an application does."""

import ctypes
from ctypes import byref, c_char_p, c_double, c_int, c_int64, c_size_t, c_uint64, c_void_p

from harness import BUILD

OPENCL = ctypes.CDLL("libOpenCL.so.1")
RUNTIME = ctypes.CDLL(str(BUILD / "runtime" / "libtunefarm.so"))
CL_DEVICE_TYPE_CPU, CL_DEVICE_MAX_COMPUTE_UNITS, CL_MEM_COPY_HOST_PTR = 2, 0x1002, 32


class Size(ctypes.Structure):
    _fields_ = [("name", c_char_p), ("value", c_int64)]


class Argument(ctypes.Structure):
    _fields_ = [("name", c_char_p), ("kind", c_int), ("value", c_uint64)]


OPENCL.clCreateContext.restype = OPENCL.clCreateCommandQueue.restype = OPENCL.clCreateBuffer.restype = c_void_p
RUNTIME.tunefarm_buffer.restype = RUNTIME.tunefarm_real.restype = Argument
RUNTIME.tunefarm_last_error.restype = c_char_p


def require(status):
    if status != 0:
        raise RuntimeError(f"status {status}: {RUNTIME.tunefarm_last_error().decode()}")


class Processor:
    def __init__(self):
        platform, device, cores = c_void_p(), c_void_p(), c_int()
        require(OPENCL.clGetPlatformIDs(1, byref(platform), None))
        require(OPENCL.clGetDeviceIDs(platform, c_uint64(CL_DEVICE_TYPE_CPU), 1, byref(device), None))
        require(OPENCL.clGetDeviceInfo(device, CL_DEVICE_MAX_COMPUTE_UNITS, c_size_t(4), byref(cores), None))
        self.cores = cores.value
        self._context = c_void_p(OPENCL.clCreateContext(None, 1, byref(device), None, None, None))
        self._queue = c_void_p(OPENCL.clCreateCommandQueue(self._context, device, c_uint64(0), None))

    def copy_of(self, tensor):
        flags, contents = c_uint64(CL_MEM_COPY_HOST_PTR), c_void_p(tensor.data_ptr())
        return c_void_p(OPENCL.clCreateBuffer(self._context, flags, c_size_t(tensor.nbytes), contents, None))

    def read(self, buffer, tensor):
        size, place = c_size_t(tensor.nbytes), c_void_p(tensor.data_ptr())
        require(OPENCL.clEnqueueReadBuffer(self._queue, buffer, 1, c_size_t(0), size, place, 0, None, None))
        return tensor

    def launcher(self, bundle, sizes, arguments):
        """Returns a function that launches the kernel and waits for it. An argument is a buffer or a float."""
        kernel = c_void_p()
        require(RUNTIME.tunefarm_open(bytes(bundle), None, byref(kernel)))
        names = {name: name.encode() for name in arguments}  # The function below keeps these alive.
        all_sizes = (Size * len(sizes))(*(Size(name.encode(), value) for name, value in sizes.items()))

        def argument(name, value):
            if isinstance(value, float):
                return RUNTIME.tunefarm_real(names[name], c_double(value))
            return RUNTIME.tunefarm_buffer(names[name], value)

        def launch():
            given = (Argument * len(arguments))(*(argument(*each) for each in arguments.items()))
            counted = (all_sizes, c_size_t(len(all_sizes)), given, c_size_t(len(given)))
            require(RUNTIME.tunefarm_launch(kernel, self._queue, *counted, None, c_size_t(0), None))
            require(OPENCL.clFinish(self._queue))

        return launch
