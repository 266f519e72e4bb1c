#include "backends/cuda/tuning/data_tools.h"

namespace tunefarm::cuda {
namespace {

Address start_of(DeviceMemory* memory) { return static_cast<Memory*>(memory)->start(); }

}  // namespace

DataTools::DataTools(const Tools& tools) : tools_(tools), tallies_(tools, kBytesOfTallies, 0) {
  for (const char* name : kKernelNames) kernels_.push_back(tools.function(name));
}

void DataTools::launch(Kernel kernel, size_t groups, const data::Job& job, const Buffers& buffers) {
  tools_.launch(kernels_.at(static_cast<size_t>(kernel)), static_cast<unsigned>(groups), data::kMaxGroupSize,
                job, start_of(buffers[0]), start_of(buffers[1]), start_of(buffers[2]), start_of(buffers[3]));
}

void DataTools::copy(DeviceMemory& to, size_t to_offset, DeviceMemory& from, size_t from_offset,
                     size_t bytes) {
  check(driver().MemcpyDtoDAsync(start_of(&to) + to_offset, start_of(&from) + from_offset, bytes,
                                 tools_.stream()),
        "copying a buffer");
}

}  // namespace tunefarm::cuda
