#include "backends/opencl/tuning/data_tools.h"

#include <algorithm>

#include "common/hash.h"

namespace tunefarm::opencl {
namespace {

constexpr const char* kWordsOfTools =
#include "backends/opencl/tools.inc"
    ;

cl_mem whole_of(DeviceMemory* memory) { return static_cast<Memory*>(memory)->whole(); }

}  // namespace

DataTools::DataTools(const Handles& handles, Builds& builds)
    : queue_(handles.queue), tallies_(handles, kBytesOfTallies, 0, Memory::ToolSource()) {
  const std::string text = std::string(kWordsOfTools).append(source());
  const Source tools{text, hash_of(text)};
  program_ = builds.build_or_load({.source = &tools}).program;
  for (const char* name : kKernelNames) {
    cl_int code = CL_SUCCESS;
    cl_kernel kernel = kernels_.emplace_back(api().clCreateKernel(program_.get(), name, &code)).get();
    check(code, "creating a kernel of tunefarm", Status::kCompileError);
    const auto allowed = info<size_t>(api().clGetKernelWorkGroupInfo, kernel, handles.device,
                                      cl_kernel_work_group_info{CL_KERNEL_WORK_GROUP_SIZE});
    group_size_ = std::bit_floor(std::clamp<size_t>(allowed, 1, group_size_));
  }
}

void DataTools::launch(Kernel kernel, size_t groups, const data::Job& job, const Buffers& buffers) {
  constexpr const char* kAction = "launching a kernel of tunefarm";
  cl_kernel handle = kernels_.at(static_cast<size_t>(kernel)).get();
  cl_uint position = 0;
  check(api().clSetKernelArg(handle, position++, sizeof job, &job), kAction);
  for (DeviceMemory* memory : buffers) {
    cl_mem buffer = whole_of(memory);
    check(api().clSetKernelArg(handle, position++, sizeof(cl_mem), &buffer), kAction);
  }
  const size_t items = groups * group_size_;
  check(api().clEnqueueNDRangeKernel(queue_, handle, 1, nullptr, &items, &group_size_, 0, nullptr, nullptr),
        kAction);
}

void DataTools::copy(DeviceMemory& to, size_t to_offset, DeviceMemory& from, size_t from_offset,
                     size_t bytes) {
  check(api().clEnqueueCopyBuffer(queue_, whole_of(&from), whole_of(&to), from_offset, to_offset, bytes, 0,
                                  nullptr, nullptr),
        "copying a buffer");
}

}  // namespace tunefarm::opencl
