#pragma once

#include <string>
#include <vector>

#include "common/system.h"

namespace tunefarm {

// Takes turns on a device with every other tunefarm process on this machine, whatever its user or data
// folder. The locks are folders in $TUNEFARM_LOCK_DIR, or /tmp; the kernel frees them when their holder dies.
class DeviceLock {
 public:
  enum class Use : uint8_t {
    kCompile,  // keeps the host's processor from being timed
    kRun,      // that, and keeps the device from being timed
    kTime,     // has the device to itself
  };
  // Held until destroyed.
  using Hold = std::vector<File>;

  // `identity` names the physical device; empty means the host's processor.
  explicit DeviceLock(std::string identity = "") : identity_(std::move(identity)) {}

  // Blocks. One who waits to time is not overtaken by later arrivals.
  [[nodiscard]] Hold acquire(Use use) const;
  [[nodiscard]] bool is_of_host() const { return identity_.empty(); }

 private:
  std::string identity_;
};

}  // namespace tunefarm
