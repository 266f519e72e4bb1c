#pragma once

#include <memory>
#include <span>
#include <string_view>

namespace tunefarm {

// Page-aligned memory that page protection guards against stray accesses. Copies share the memory.
class Pages {
 public:
  // Maps `bytes` with guard pages of `fence_bytes` (a multiple of the page size) on each side, where any
  // access faults. Throws std::bad_alloc.
  explicit Pages(size_t bytes, size_t fence_bytes = 0);
  // Returns a read-only copy of `contents`, which faults on any write.
  static Pages frozen(std::string_view contents);

  [[nodiscard]] std::span<char> bytes() const { return bytes_; }
  [[nodiscard]] std::string_view view() const { return {bytes_.data(), bytes_.size()}; }

 private:
  std::shared_ptr<void> mapping_;
  std::span<char> bytes_;
};

}  // namespace tunefarm
