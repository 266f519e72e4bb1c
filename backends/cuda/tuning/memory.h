#pragma once

#include "backends/accelerator.h"
#include "backends/cuda/tuning/tools.h"

namespace tunefarm::cuda {

// A buffer on the GPU. If the device has virtual memory, the buffer lies between wide ranges of unmapped
// addresses (fences), so that a stray access crashes its own trial and corrupts no other.
class Memory final : public DeviceMemory {
 public:
  Memory(const Tools& tools, size_t bytes, size_t margin, data::DeviceTools* data_tools = nullptr);
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory() override { release(); }

  [[nodiscard]] Address start() const { return start_; }
  [[nodiscard]] Address seen_by_kernels() const { return start_ + margin_; }

  void write(size_t offset, std::string_view bytes) override;
  void read(size_t offset, std::span<char> bytes) override;
  data::DeviceTools* tools() override { return data_tools_; }

 private:
  void map_between_fences(size_t bytes);
  void release();

  const Tools& tools_;
  data::DeviceTools* data_tools_;
  size_t margin_;
  Address start_ = 0;
  Address reserved_ = 0;  // the start of the range with its fences; 0 without fences
  size_t reserved_bytes_ = 0;
  Address mapped_ = 0;
  size_t mapped_bytes_ = 0;
};

}  // namespace tunefarm::cuda
