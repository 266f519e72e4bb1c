#pragma once

#include <memory>
#include <string>

#include "worker/runner/measure/fresh_contents.h"
#include "worker/runner/measure/mirrored.h"

namespace tunefarm {

// A buffer on the device between two guard zones, and the contents that it has before a launch.
class GuardedBuffer {
 public:
  static constexpr size_t kGuardBytes = 64 << 10;

  // Returns the contents with a guard zone before and after them.
  static std::string image_of(const BoundArgument& argument, std::string_view contents);

  // It uses the device memory of `same_place`, a buffer of its size, if that is given.
  GuardedBuffer(Accelerator& accelerator, BoundArgument argument, size_t index, const ProblemFiles& files,
                const GuardedBuffer* same_place = nullptr);

  [[nodiscard]] const BoundArgument& argument() const { return argument_; }
  [[nodiscard]] DeviceMemory* memory() const { return memory_.get(); }
  [[nodiscard]] std::string_view initial() const {
    return image_.view().substr(kGuardBytes, argument_.bytes());
  }
  void set_initial(std::string_view contents);
  void forget_mirror() { image_.forget_mirror(); }

  // Writes the guards and the initial contents.
  void reset();
  // Writes the initial contents, unless launches only read them.
  void restore_between_launches();
  // Likewise, but an input that may vary gets contents that it never had. It must be reset before it is
  // verified.
  void refresh();
  // Returns whether a comparison on the device finds the guards, and a read-only buffer, unchanged. False is
  // inconclusive, and read_back() then decides.
  bool is_certainly_intact();
  // Reads the buffer into `space`, and returns its contents without the guards. Throws VariantFailure if a
  // guard, or a read-only buffer, has changed.
  std::string_view read_back(std::string& space);

 private:
  Accelerator& accelerator_;
  BoundArgument argument_;
  std::shared_ptr<DeviceMemory> memory_;
  Mirrored image_;
  std::optional<FreshContents> fresh_;
  Mirrored fresh_tail_;
};

}  // namespace tunefarm
