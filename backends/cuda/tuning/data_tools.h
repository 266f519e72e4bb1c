#pragma once

#include "backends/cuda/tuning/memory.h"
#include "backends/data/device_tools.h"

namespace tunefarm::cuda {

// Fills, copies and surveys buffers on the GPU.
class DataTools final : public data::DeviceTools {
 public:
  explicit DataTools(const Tools& tools);

  DeviceMemory& tallies() override { return tallies_; }
  void launch(Kernel kernel, size_t groups, const data::Job& job, const Buffers& buffers) override;
  void copy(DeviceMemory& to, size_t to_offset, DeviceMemory& from, size_t from_offset,
            size_t bytes) override;

 private:
  const Tools& tools_;
  Memory tallies_;
  std::vector<Function> kernels_;  // in the order of Kernel
};

}  // namespace tunefarm::cuda
