#pragma once

#include <memory>
#include <span>
#include <string_view>

namespace tunefarm {

// Page-aligned memory that the processor protects from stray accesses.
class Pages {
 public:
  // Any access within `fence_bytes` (a multiple of the page size) on either side faults. Throws
  // std::bad_alloc.
  explicit Pages(size_t bytes, size_t fence_bytes = 0);
  // A copy that faults on any write.
  static Pages frozen(std::string_view contents);

  [[nodiscard]] std::span<char> bytes() const { return bytes_; }
  [[nodiscard]] std::string_view view() const { return {bytes_.data(), bytes_.size()}; }

 private:
  std::shared_ptr<void> mapping_;
  std::span<char> bytes_;
};

}  // namespace tunefarm
