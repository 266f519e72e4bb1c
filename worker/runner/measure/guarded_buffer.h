#pragma once

#include <memory>
#include <string>

#include "worker/runner/measure/fresh_contents.h"
#include "worker/runner/measure/vault.h"

namespace tunefarm {

// A buffer on the device between two guard zones, and the contents that it has before a launch.
class GuardedBuffer {
 public:
  static constexpr size_t kGuardBytes = 64 << 10;

  // Returns the contents with a guard zone before and after them.
  static std::string image_of(const BoundArgument& argument, std::string_view contents);

  // It uses the device memory of `same_place`, a buffer of its size, if that is given. The vault must outlive
  // it.
  GuardedBuffer(Accelerator& accelerator, Vault& vault, BoundArgument argument, size_t index,
                const ProblemFiles& files, const GuardedBuffer* same_place = nullptr);

  [[nodiscard]] const BoundArgument& argument() const { return argument_; }
  [[nodiscard]] DeviceMemory* memory() const { return memory_.get(); }
  [[nodiscard]] const data::Elements& initial() const { return initial_; }
  // Returns what lies between the guards.
  [[nodiscard]] data::Elements::Stored contents() const { return {memory_, kGuardBytes}; }

  // Changes each initial element that equals its counterpart in `others`, and returns whether there was one.
  // That overwrites the contents.
  bool set_initial_apart_from(const data::Elements& others);

  // Writes the guards and the initial contents.
  void reset();
  // Writes only what restore_between_launches() does not: the guards, and a read-only buffer's contents.
  void reset_untouched_parts();
  // Writes the initial contents, unless launches only read them.
  void restore_between_launches();
  // Likewise, but an input that may vary gets contents that it never had. It must be reset before it is
  // verified.
  void refresh();
  // Throws VariantFailure if a guard, or a read-only buffer, has changed.
  void check_untouched_parts() const;

 private:
  void fill_with(const data::Elements& elements) {
    data::write(*memory_, kGuardBytes, elements, argument_.bytes());
  }
  void slide_window();
  void check_part(size_t offset, size_t bytes, const data::Elements& expected, const char* what) const;

  Vault& vault_;
  BoundArgument argument_;
  std::shared_ptr<DeviceMemory> memory_;
  data::Pattern guard_before_;
  data::Pattern guard_after_;
  data::Elements initial_;
  std::optional<FreshContents> fresh_;
  std::optional<data::Elements> fresh_tail_;
};

}  // namespace tunefarm
