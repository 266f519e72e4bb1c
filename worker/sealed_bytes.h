#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "common/system.h"

namespace tunefarm {

// Bytes in a sealed memfd. Another process can map them without a copy, and can rely on it that they neither
// change nor shrink. The descriptor tells it nothing of where they came from.
class SealedBytes {
 public:
  // Returns a sealed copy, or nothing if there are no bytes or no memory for them.
  static std::optional<SealedBytes> copy_of(std::string_view bytes);
  // Maps a descriptor that another process has sent. Returns nothing unless it is sealed, and can be mapped.
  static std::optional<SealedBytes> map(File file);

  [[nodiscard]] int fd() const { return file_.fd(); }
  [[nodiscard]] std::string_view view() const { return {static_cast<const char*>(mapping_.get()), size_}; }

 private:
  SealedBytes(File file, std::shared_ptr<void> mapping, size_t size)
      : file_(std::move(file)), mapping_(std::move(mapping)), size_(size) {}

  File file_;
  std::shared_ptr<void> mapping_;
  size_t size_;
};

}  // namespace tunefarm
