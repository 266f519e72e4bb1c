#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <memory>
#include <string>
#include <type_traits>

#include "common/trial.h"

// OpenCL, loaded at run time so that the program starts on a machine without it.
namespace tunefarm::opencl {

// clang-format off
#define TUNEFARM_OPENCL_CALLS(CALL)                                                                        \
  CALL(clGetPlatformIDs) CALL(clGetPlatformInfo) CALL(clGetDeviceIDs) CALL(clGetDeviceInfo)                \
  CALL(clCreateContext) CALL(clReleaseContext) CALL(clCreateCommandQueue) CALL(clReleaseCommandQueue)      \
  CALL(clCreateBuffer) CALL(clCreateSubBuffer) CALL(clReleaseMemObject)                                    \
  CALL(clEnqueueReadBuffer) CALL(clEnqueueWriteBuffer) CALL(clEnqueueCopyBuffer)                           \
  CALL(clEnqueueMapBuffer) CALL(clEnqueueUnmapMemObject)                                                   \
  CALL(clCreateProgramWithSource) CALL(clBuildProgram) CALL(clGetProgramInfo) CALL(clGetProgramBuildInfo)  \
  CALL(clReleaseProgram) CALL(clCreateKernel) CALL(clReleaseKernel) CALL(clSetKernelArg)                   \
  CALL(clGetKernelInfo) CALL(clGetKernelArgInfo) CALL(clGetKernelWorkGroupInfo)                            \
  CALL(clEnqueueNDRangeKernel) CALL(clFlush) CALL(clFinish)                                                \
  CALL(clGetEventInfo) CALL(clGetEventProfilingInfo) CALL(clRetainEvent) CALL(clReleaseEvent)              \
  CALL(clRetainDevice) CALL(clRetainContext) CALL(clGetCommandQueueInfo) CALL(clGetMemObjectInfo)          \
  CALL(clCreateProgramWithBinary) CALL(clEnqueueFillBuffer) CALL(clEnqueueMarkerWithWaitList)
// clang-format on

struct Api {
#define TUNEFARM_DECLARE(name) decltype(&::name) name;  // NOLINT(bugprone-macro-parentheses)
  TUNEFARM_OPENCL_CALLS(TUNEFARM_DECLARE)
#undef TUNEFARM_DECLARE
};

// Returns OpenCL's functions, which are loaded at the first call. Throws std::runtime_error if the ICD loader
// is missing.
const Api& api();

struct Release {
  void operator()(cl_context handle) const { api().clReleaseContext(handle); }
  void operator()(cl_command_queue handle) const { api().clReleaseCommandQueue(handle); }
  void operator()(cl_mem handle) const { api().clReleaseMemObject(handle); }
  void operator()(cl_program handle) const { api().clReleaseProgram(handle); }
  void operator()(cl_kernel handle) const { api().clReleaseKernel(handle); }
  void operator()(cl_event handle) const { api().clReleaseEvent(handle); }
};
template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release>;

// Throws VariantFailure for anything but CL_SUCCESS.
void check(cl_int code, std::string_view action, Status status = Status::kLaunchError);

// A clGet*Info query, given its arguments before the size. A query that fails gives zero, or no text.
template <class Result, class Query, class... Leading>
// Runs a clGet*Info query; `leading` are its arguments before the size. A query that fails returns zero, or
// an empty string.
Result info(Query query, Leading... leading) {
  Result result{};
  if constexpr (std::is_same_v<Result, std::string>) {
    size_t bytes = 0;
    if (query(leading..., 0, nullptr, &bytes) != CL_SUCCESS) return result;
    result.resize(bytes);
    query(leading..., bytes, result.data(), nullptr);
    result.resize(std::char_traits<char>::length(result.c_str()));
  } else {
    query(leading..., sizeof(Result), &result, nullptr);  // NOLINT(bugprone-sizeof-expression): handles too
  }
  return result;
}

template <class Result>
Result device_info(cl_device_id device, cl_device_info what) {
  return info<Result>(api().clGetDeviceInfo, device, what);
}

inline std::string platform_text(cl_device_id device, cl_platform_info what) {
  return info<std::string>(api().clGetPlatformInfo, device_info<cl_platform_id>(device, CL_DEVICE_PLATFORM),
                           what);
}

}  // namespace tunefarm::opencl
