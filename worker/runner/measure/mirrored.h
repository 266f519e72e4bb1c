#pragma once

#include "backends/accelerator.h"
#include "common/pages.h"

namespace tunefarm {

// Bytes that never change, and the device's copy of them where it keeps one.
class Mirrored {
 public:
  Mirrored() = default;
  Mirrored(Accelerator& accelerator, std::string_view bytes)
      : accelerator_(&accelerator), pages_(Pages::frozen(bytes)) {}

  [[nodiscard]] std::string_view view() const { return pages_.view(); }

  // Returns the device's copy, which is made on first use, or null if the device keeps none.
  Mirror* mirror() {
    if (!mirror_) mirror_ = accelerator_->mirror(view());
    return mirror_->get();
  }
  // Copies the bytes at `from` to `offset` in `memory`, on the device where it has them.
  void copy_to(DeviceMemory& memory, size_t offset, size_t from, size_t bytes) {
    if (bytes == 0) return;
    if (Mirror* copy = mirror()) return copy->copy_to(memory, offset, from, bytes);
    memory.write(offset, view().substr(from, bytes));
  }
  // Drops the device's copy, which a stray write may have hit. It is made again when it is next needed.
  void forget_mirror() { mirror_.reset(); }

 private:
  Accelerator* accelerator_ = nullptr;
  Pages pages_{0};
  std::optional<std::unique_ptr<Mirror>> mirror_;
};

}  // namespace tunefarm
