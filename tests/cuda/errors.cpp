// The way into the driver, and the results that come out.
#include <unistd.h>

#include <mutex>

#include "tests/cuda/state.h"

namespace standin {
namespace {

struct ErrorText {
  CUresult result;
  const char* name;
  const char* meaning;
};

#define STANDIN_ERROR(name, meaning) \
  ErrorText { CUDA_##name, "CUDA_" #name, meaning }
constexpr std::array kErrorTexts{
    STANDIN_ERROR(SUCCESS, "no error"),
    STANDIN_ERROR(ERROR_INVALID_VALUE, "invalid argument"),
    STANDIN_ERROR(ERROR_OUT_OF_MEMORY, "out of memory"),
    STANDIN_ERROR(ERROR_NOT_INITIALIZED, "initialization error"),
    STANDIN_ERROR(ERROR_STUB_LIBRARY, "CUDA driver is a stub library"),
    STANDIN_ERROR(ERROR_DEVICE_UNAVAILABLE, "CUDA-capable device(s) is/are busy or unavailable"),
    STANDIN_ERROR(ERROR_NO_DEVICE, "no CUDA-capable device is detected"),
    STANDIN_ERROR(ERROR_INVALID_DEVICE, "invalid device ordinal"),
    STANDIN_ERROR(ERROR_INVALID_IMAGE, "device kernel image is invalid"),
    STANDIN_ERROR(ERROR_INVALID_CONTEXT, "invalid device context"),
    STANDIN_ERROR(ERROR_NO_BINARY_FOR_GPU, "no kernel image is available for execution on the device"),
    STANDIN_ERROR(ERROR_INVALID_HANDLE, "invalid resource handle"),
    STANDIN_ERROR(ERROR_NOT_FOUND, "named symbol not found"),
    STANDIN_ERROR(ERROR_NOT_READY, "device not ready"),
    STANDIN_ERROR(ERROR_ILLEGAL_ADDRESS, "an illegal memory access was encountered"),
    STANDIN_ERROR(ERROR_LAUNCH_OUT_OF_RESOURCES, "too many resources requested for launch"),
    STANDIN_ERROR(ERROR_LAUNCH_TIMEOUT, "the launch timed out and was terminated"),
    STANDIN_ERROR(ERROR_CONTEXT_IS_DESTROYED, "context is destroyed"),
    STANDIN_ERROR(ERROR_STREAM_CAPTURE_UNSUPPORTED, "operation not permitted when stream is capturing"),
    STANDIN_ERROR(ERROR_STREAM_CAPTURE_INVALIDATED,
                  "operation failed due to a previous error during capture"),
    STANDIN_ERROR(ERROR_STREAM_CAPTURE_ISOLATION, "dependency created on uncaptured work in another stream"),
    STANDIN_ERROR(ERROR_STREAM_CAPTURE_IMPLICIT,
                  "operation would make the legacy stream depend on a capturing blocking stream"),
    STANDIN_ERROR(ERROR_CAPTURED_EVENT,
                  "operation not permitted on an event last recorded in a capturing stream"),
    STANDIN_ERROR(ERROR_ASSERT, "device-side assert triggered"),
    STANDIN_ERROR(ERROR_ILLEGAL_INSTRUCTION, "an illegal instruction was encountered"),
    STANDIN_ERROR(ERROR_MISALIGNED_ADDRESS, "misaligned address"),
    STANDIN_ERROR(ERROR_LAUNCH_FAILED, "unspecified launch failure"),
    STANDIN_ERROR(ERROR_NOT_SUPPORTED, "operation not supported"),
    STANDIN_ERROR(ERROR_SYSTEM_NOT_READY, "system not yet initialized"),
    STANDIN_ERROR(ERROR_SYSTEM_DRIVER_MISMATCH,
                  "system has unsupported display driver / cuda driver combination"),
    STANDIN_ERROR(ERROR_MPS_SERVER_NOT_READY, "MPS server is not ready to accept new MPS client requests"),
    STANDIN_ERROR(ERROR_INVALID_CLUSTER_SIZE,
                  "a kernel launch error has occurred due to cluster misconfiguration"),
    STANDIN_ERROR(ERROR_UNKNOWN, "unknown error"),
};

CUresult describe(CUresult result, const char* ErrorText::*part, const char** words) {
  *words = nullptr;
  for (const ErrorText& known : kErrorTexts) {
    if (known.result == result) *words = known.*part;
  }
  return *words ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

}  // namespace

CUresult call_at_any_time(const char* name, Body body) {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  try {
    body();
    return CUDA_SUCCESS;
  } catch (const Failure& failure) {
    if (!failure.misuse.empty()) violation(text(name, ": ", failure.misuse));
    share_faults_through_mps();
    return failure.result;
  }
}

CUresult call(const char* name, Body body) {
  return call_at_any_time(name, [&] {
    require(state.process != 0, CUDA_ERROR_NOT_INITIALIZED, "cuInit has not succeeded");
    require(state.process == getpid(), CUDA_ERROR_NOT_INITIALIZED, "the process was forked after cuInit");
    share_faults_through_mps();
    if (state.fault != CUDA_SUCCESS) throw Failure{state.fault};
    check_call_beside_captures(name);
    body();
  });
}

}  // namespace standin

CUresult cuGetErrorName(CUresult error, const char** pStr) {
  return standin::describe(error, &standin::ErrorText::name, pStr);
}

CUresult cuGetErrorString(CUresult error, const char** pStr) {
  return standin::describe(error, &standin::ErrorText::meaning, pStr);
}
