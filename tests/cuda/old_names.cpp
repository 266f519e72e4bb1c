// A real driver keeps the first version of each call under its bare name, often with other arguments.
#include "tests/cuda/state.h"

#define STANDIN_OLD_NAME(name)                                \
  extern "C" CUresult old_##name() asm(#name);                \
  CUresult old_##name() {                                     \
    standin::violation(#name ": an old version of the call"); \
    return CUDA_ERROR_NOT_SUPPORTED;                          \
  }

STANDIN_OLD_NAME(cuCtxCreate)
STANDIN_OLD_NAME(cuCtxCreate_v2)
STANDIN_OLD_NAME(cuCtxCreate_v3)
STANDIN_OLD_NAME(cuCtxDestroy)
STANDIN_OLD_NAME(cuCtxPopCurrent)
STANDIN_OLD_NAME(cuCtxPushCurrent)
STANDIN_OLD_NAME(cuDeviceGetUuid)
STANDIN_OLD_NAME(cuDevicePrimaryCtxRelease)
STANDIN_OLD_NAME(cuDeviceTotalMem)
STANDIN_OLD_NAME(cuEventDestroy)
STANDIN_OLD_NAME(cuMemAlloc)
STANDIN_OLD_NAME(cuMemFree)
STANDIN_OLD_NAME(cuMemGetInfo)
STANDIN_OLD_NAME(cuMemHostGetDevicePointer)
STANDIN_OLD_NAME(cuMemcpyDtoDAsync)
STANDIN_OLD_NAME(cuMemcpyDtoH)
STANDIN_OLD_NAME(cuMemcpyDtoHAsync)
STANDIN_OLD_NAME(cuMemcpyHtoD)
STANDIN_OLD_NAME(cuMemcpyHtoDAsync)
STANDIN_OLD_NAME(cuMemsetD8)
STANDIN_OLD_NAME(cuModuleGetGlobal)
STANDIN_OLD_NAME(cuStreamDestroy)
