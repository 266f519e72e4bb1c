#pragma once

#include "backends/data/device_tools.h"
#include "backends/opencl/builds.h"
#include "backends/opencl/tuning/memory.h"

namespace tunefarm::opencl {

// Fills, copies and surveys buffers by kernels on an OpenCL device.
class DataTools final : public data::DeviceTools {
 public:
  // Builds the kernels, or loads them from the cache. Throws VariantFailure.
  DataTools(const Handles& handles, Builds& builds);

  DeviceMemory& tallies() override { return tallies_; }
  void launch(Kernel kernel, size_t groups, const data::Job& job, const Buffers& buffers) override;
  void copy(DeviceMemory& to, size_t to_offset, DeviceMemory& from, size_t from_offset,
            size_t bytes) override;

 private:
  cl_command_queue queue_;
  Memory tallies_;
  std::shared_ptr<std::remove_pointer_t<cl_program>> program_;
  std::vector<Owned<cl_kernel>> kernels_;  // in the order of Kernel
  size_t group_size_ = data::kMaxGroupSize;
};

}  // namespace tunefarm::opencl
