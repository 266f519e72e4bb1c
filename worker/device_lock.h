#pragma once

#include <string>
#include <vector>

#include "common/system.h"

namespace tunefarm {

// A lock that shares a device with every other tunefarm process on this machine, whatever its user or data
// folder. The locks are folders in $TUNEFARM_LOCK_DIR, or /tmp; the kernel frees them when their holder dies.
class DeviceLock {
 public:
  enum class Use : uint8_t {
    kCompile,  // keeps others from timing on the host's CPU
    kRun,      // also keeps others from timing on the device
    kTime,     // has the device to itself
  };
  // The acquired locks, which are held until this is destroyed.
  using Hold = std::vector<File>;

  // `identity` names the physical device; empty means the host's CPU.
  explicit DeviceLock(std::string identity = "") : identity_(std::move(identity)) {}

  // Blocks until the device is free for this use. A caller that waits to time is not overtaken by later ones.
  [[nodiscard]] Hold acquire(Use use) const;
  [[nodiscard]] bool is_of_host() const { return identity_.empty(); }

 private:
  std::string identity_;
};

}  // namespace tunefarm
