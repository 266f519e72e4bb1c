#pragma once

#include "backends/opencl/opencl.h"
#include "common/pages.h"

namespace tunefarm::opencl {

// A device's handles, which its buffers and tools use but do not own.
struct Handles {
  cl_device_id device;
  cl_context context;
  cl_command_queue queue;
};

// A buffer on an OpenCL device. Methods throw VariantFailure.
class Memory final : public DeviceMemory {
 public:
  // Returns the device's tools, or null if it has none.
  using ToolSource = std::function<data::DeviceTools*()>;

  // Allocates a buffer in the device's own memory.
  Memory(const Handles& handles, size_t bytes, size_t margin, ToolSource tools);
  // Allocates one for a CPU device, which works in our own address space. There the buffer lies between wide
  // fences, so that a stray access crashes its own trial and corrupts no other. `argument` is its index among
  // the arguments.
  Memory(const Handles& handles, size_t bytes, size_t margin, size_t argument);
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory() override;

  [[nodiscard]] cl_mem whole() const { return whole_.get(); }
  [[nodiscard]] cl_mem seen_by_kernels() const { return seen_by_kernels_.get(); }
  // Ends the host's access through on_host(). It must precede any launch that uses the buffer.
  void unmap();

  void write(size_t offset, std::string_view bytes) override;
  void read(size_t offset, std::span<char> bytes) override;
  data::DeviceTools* tools() override { return tools_ ? tools_() : nullptr; }
  char* on_host() override;

 private:
  void create(cl_context context, size_t margin, char* host_memory);

  cl_command_queue queue_;
  size_t bytes_;
  ToolSource tools_;
  std::optional<Pages> pages_;
  Owned<cl_mem> whole_;
  Owned<cl_mem> seen_by_kernels_;
  void* mapped_ = nullptr;
};

}  // namespace tunefarm::opencl
