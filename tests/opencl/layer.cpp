// An OpenCL layer under which PoCL's devices give the answers of NVIDIA's or ROCm's driver. README.md lists
// them.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <numeric>
#include <optional>
#include <string>
#include <vector>

namespace {

constexpr size_t kStatedGroupSize = 256;
constexpr size_t kMaxGroupSize = 1024;

cl_icd_dispatch pocl;
std::atomic<bool> has_faulted;

bool acts_as_nvidia() {
  const char* driver = std::getenv("STANDIN_OPENCL");
  return driver == nullptr || std::strcmp(driver, "rocm") != 0;
}

cl_ulong local_memory_bytes() { return acts_as_nvidia() ? 48 << 10 : 64 << 10; }

// ---- Queries ----

// Where a clGet*Info query wants its answer.
struct Reply {
  size_t room;
  void* value;
  size_t* size;

  [[nodiscard]] cl_int bytes(const void* from, size_t count) const {
    if (value != nullptr && room < count) return CL_INVALID_VALUE;
    if (value != nullptr) std::memcpy(value, from, count);
    if (size != nullptr) *size = count;
    return CL_SUCCESS;
  }
  [[nodiscard]] cl_int text(const std::string& answer) const {
    return bytes(answer.c_str(), answer.size() + 1);
  }
  template <class Value>
  [[nodiscard]] cl_int of(const Value& answer) const {
    return bytes(&answer, sizeof answer);
  }
};

// Returns the device's place among its platform's.
cl_uchar card_of(cl_device_id device) {
  cl_platform_id platform = nullptr;
  pocl.clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform, nullptr);
  std::array<cl_device_id, 16> all{};
  pocl.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, all.size(), all.data(), nullptr);
  return static_cast<cl_uchar>(std::ranges::find(all, device) - all.begin());
}

std::optional<cl_int> answer_as_nvidia(cl_device_id device, cl_device_info what, const Reply& reply) {
  switch (what) {
    case CL_DEVICE_VENDOR:
      return reply.text("NVIDIA Corporation");
    case CL_DEVICE_NAME:
      return reply.text("NVIDIA H100 80GB HBM3");
    case CL_DEVICE_VERSION:
      return reply.text("OpenCL 3.0 CUDA");
    case CL_DEVICE_EXTENSIONS:
      return reply.text("cl_khr_fp64 cl_nv_device_attribute_query cl_khr_device_uuid");
    case CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV:
      return reply.of(cl_uint{9});
    case CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV:
      return reply.of(cl_uint{0});
    case CL_DEVICE_UUID_KHR:  // It is that of the stand-in CUDA driver's card of the same number.
      return reply.of(std::array<cl_uchar, CL_UUID_SIZE_KHR>{static_cast<cl_uchar>(0xc0 + card_of(device)),
                                                             0x57, 0xa0, 0xd1, 0x00, 0x0f, 0x4e, 0xfa, 0x8c,
                                                             1, 2, 3, 4, 5, 6, 90});
    case CL_DEVICE_MAX_WORK_GROUP_SIZE:
      return reply.of(kMaxGroupSize);
    case CL_DEVICE_MAX_WORK_ITEM_SIZES:
      return reply.of(std::array<size_t, 3>{1024, 1024, 64});
    default:
      return std::nullopt;
  }
}

std::optional<cl_int> answer_as_rocm(cl_device_id device, cl_device_info what, const Reply& reply) {
  switch (what) {
    case CL_DEVICE_VENDOR:
      return reply.text("Advanced Micro Devices, Inc.");
    case CL_DEVICE_NAME:
      return reply.text("gfx90a:sramecc+:xnack-");
    case CL_DEVICE_BOARD_NAME_AMD:
      return reply.text("AMD Instinct MI210");
    case CL_DEVICE_VERSION:
      return reply.text("OpenCL 2.0 ");
    case CL_DEVICE_EXTENSIONS:
      return reply.text("cl_khr_fp64 cl_amd_device_attribute_query");
    case CL_DEVICE_TOPOLOGY_AMD: {
      // Its type, PCIe, comes first; the bus, the device and the function come last.
      std::array<cl_uchar, 24> topology{1};
      topology[21] = static_cast<cl_uchar>(0x41 + card_of(device));
      return reply.of(topology);
    }
    case CL_DEVICE_MAX_WORK_GROUP_SIZE:
      return reply.of(kStatedGroupSize);
    case CL_DEVICE_MAX_WORK_GROUP_SIZE_AMD:
      return reply.of(kMaxGroupSize);
    case CL_DEVICE_MAX_WORK_ITEM_SIZES:
      return reply.of(std::array<size_t, 3>{1024, 1024, 1024});
    default:
      return std::nullopt;
  }
}

cl_int get_platform_info(cl_platform_id platform, cl_platform_info what, size_t room, void* value,
                         size_t* size) {
  if (what != CL_PLATFORM_NAME) return pocl.clGetPlatformInfo(platform, what, room, value, size);
  return Reply{room, value, size}.text(acts_as_nvidia() ? "NVIDIA CUDA"
                                                        : "AMD Accelerated Parallel Processing");
}

cl_int get_device_info(cl_device_id device, cl_device_info what, size_t room, void* value, size_t* size) {
  const Reply reply{room, value, size};
  if (what == CL_DEVICE_TYPE) return reply.of(cl_device_type{CL_DEVICE_TYPE_GPU});
  if (what == CL_DEVICE_LOCAL_MEM_SIZE) return reply.of(local_memory_bytes());
  // Like cards differ by a few pages.
  if (what == CL_DEVICE_MAX_MEM_ALLOC_SIZE)
    return reply.of((cl_ulong{500} << 20) - cl_ulong{16384} * card_of(device));
  const std::optional<cl_int> code =
      acts_as_nvidia() ? answer_as_nvidia(device, what, reply) : answer_as_rocm(device, what, reply);
  return code ? *code : pocl.clGetDeviceInfo(device, what, room, value, size);
}

size_t stated_group_size(cl_kernel kernel, cl_device_id device) {
  std::array<size_t, 3> required{};
  pocl.clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE, sizeof required, &required,
                                nullptr);
  return acts_as_nvidia() || required[0] == 0 ? kStatedGroupSize : required[0] * required[1] * required[2];
}

cl_int get_group_info(cl_kernel kernel, cl_device_id device, cl_kernel_work_group_info what, size_t room,
                      void* value, size_t* size) {
  if (what == CL_KERNEL_WORK_GROUP_SIZE)
    return Reply{room, value, size}.of(stated_group_size(kernel, device));
  return pocl.clGetKernelWorkGroupInfo(kernel, device, what, room, value, size);
}

// ---- Builds ----

// Returns the log with which the compiler refuses a program that has too much local memory, or nothing.
std::optional<std::string> refusal_of(cl_program program, cl_device_id device) {
  std::vector<cl_kernel> kernels(64);
  cl_uint count = 0;
  if (pocl.clCreateKernelsInProgram(program, 64, kernels.data(), &count) != CL_SUCCESS) return std::nullopt;
  kernels.resize(count);
  cl_ulong most = 0;
  for (cl_kernel kernel : kernels) {
    cl_ulong bytes = 0;
    pocl.clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_LOCAL_MEM_SIZE, sizeof bytes, &bytes, nullptr);
    pocl.clReleaseKernel(kernel);
    most = std::max(most, bytes);
  }
  if (most <= local_memory_bytes()) return std::nullopt;
  if (acts_as_nvidia()) return "ptxas error   : Entry function 'kernel' uses too much shared data";
  return "error: local memory (" + std::to_string(most) + ") exceeds limit (65536) in 'kernel'";
}

cl_int build_program(cl_program program, cl_uint count, const cl_device_id* devices, const char* options,
                     void (*notify)(cl_program, void*), void* data) {
  const cl_int code = pocl.clBuildProgram(program, count, devices, options, notify, data);
  return code == CL_SUCCESS && count > 0 && refusal_of(program, devices[0]) ? CL_BUILD_PROGRAM_FAILURE : code;
}

cl_int get_build_info(cl_program program, cl_device_id device, cl_program_build_info what, size_t room,
                      void* value, size_t* size) {
  if (what == CL_PROGRAM_BUILD_LOG) {
    if (const auto refusal = refusal_of(program, device)) return Reply{room, value, size}.text(*refusal);
  }
  return pocl.clGetProgramBuildInfo(program, device, what, room, value, size);
}

// ---- Launches ----

// Takes the fault of a kernel, on PoCL's thread. ROCm ends the process, and NVIDIA's driver spoils the queue.
void on_fault(int /*signal*/) {
  if (!acts_as_nvidia()) {
    constexpr std::string_view kWords = "Memory access fault by GPU node-1\n";
    if (write(STDERR_FILENO, kWords.data(), kWords.size()) < 0) _exit(1);
    std::abort();
  }
  has_faulted = true;
  for (;;) pause();
}

// Waits until the event has come as far as `state`, or a kernel has faulted.
void await_state(cl_event event, cl_int state) {
  for (cl_int now = CL_QUEUED; now > state && !has_faulted; usleep(50))
    pocl.clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof now, &now, nullptr);
}

cl_int check_group(cl_command_queue queue, cl_kernel kernel, size_t items) {
  if (!acts_as_nvidia()) {
    cl_device_id device = nullptr;
    pocl.clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), &device, nullptr);
    return items > stated_group_size(kernel, device) ? CL_INVALID_WORK_GROUP_SIZE : CL_SUCCESS;
  }
  if (items > kMaxGroupSize) return CL_INVALID_WORK_GROUP_SIZE;
  constexpr size_t kRegistersOfGroup = 65536;
  const char* registers = std::getenv("STANDIN_OPENCL_REGISTERS");
  return registers != nullptr && items * std::stoul(registers) > kRegistersOfGroup ? CL_OUT_OF_RESOURCES
                                                                                   : CL_SUCCESS;
}

cl_int enqueue_kernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t* offset,
                      const size_t* global, const size_t* local, cl_uint wait_count, const cl_event* waits,
                      cl_event* event) {
  if (has_faulted) return CL_OUT_OF_RESOURCES;
  const size_t items =
      local != nullptr ? std::accumulate(local, local + dimensions, size_t{1}, std::multiplies()) : 1;
  if (const cl_int code = check_group(queue, kernel, items); code != CL_SUCCESS) return code;

  std::signal(SIGSEGV, on_fault);
  cl_event launch = nullptr;
  const cl_int code = pocl.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local,
                                                  wait_count, waits, &launch);
  if (code != CL_SUCCESS) return code;
  // PoCL compiles at a first launch and these drivers do not, so that time must pass before the caller's
  // clock starts.
  pocl.clFlush(queue);
  await_state(launch, CL_RUNNING);
  if (event != nullptr) {
    *event = launch;
  } else {
    pocl.clReleaseEvent(launch);
  }
  return CL_SUCCESS;
}

cl_int finish(cl_command_queue queue) {
  cl_event marker = nullptr;
  if (!has_faulted && pocl.clEnqueueMarkerWithWaitList(queue, 0, nullptr, &marker) == CL_SUCCESS) {
    pocl.clFlush(queue);
    await_state(marker, CL_COMPLETE);
    pocl.clReleaseEvent(marker);
  }
  return has_faulted ? CL_INVALID_COMMAND_QUEUE : pocl.clFinish(queue);
}

// ROCm shows a launch as running only at its end.
cl_int get_event_info(cl_event event, cl_event_info what, size_t room, void* value, size_t* size) {
  const cl_int code = pocl.clGetEventInfo(event, what, room, value, size);
  if (code == CL_SUCCESS && what == CL_EVENT_COMMAND_EXECUTION_STATUS && value != nullptr &&
      !acts_as_nvidia()) {
    cl_int& state = *static_cast<cl_int*>(value);
    if (state == CL_RUNNING) state = CL_SUBMITTED;
  }
  return code;
}

}  // namespace

cl_int clGetLayerInfo(cl_layer_info param_name, size_t param_value_size, void* param_value,
                      size_t* param_value_size_ret) {
  if (param_name != CL_LAYER_API_VERSION) return CL_INVALID_VALUE;
  return Reply{param_value_size, param_value, param_value_size_ret}.of(
      cl_layer_api_version{CL_LAYER_API_VERSION_100});
}

cl_int clInitLayer(cl_uint num_entries, const cl_icd_dispatch* target_dispatch, cl_uint* num_entries_ret,
                   const cl_icd_dispatch** layer_dispatch_ret) {
  *num_entries_ret = std::min<cl_uint>(num_entries, sizeof pocl / sizeof(void*));
  std::memcpy(&pocl, target_dispatch, *num_entries_ret * sizeof(void*));
  static cl_icd_dispatch layer = pocl;
  layer.clGetPlatformInfo = get_platform_info;
  layer.clGetDeviceInfo = get_device_info;
  layer.clGetKernelWorkGroupInfo = get_group_info;
  layer.clBuildProgram = build_program;
  layer.clGetProgramBuildInfo = get_build_info;
  layer.clEnqueueNDRangeKernel = enqueue_kernel;
  layer.clFinish = finish;
  layer.clGetEventInfo = get_event_info;
  *layer_dispatch_ret = &layer;
  return CL_SUCCESS;
}
