#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/system.h"
#include "worker/device_use.h"
#include "worker/supervisor/suspension_guard.h"

namespace tunefarm {

// A lock that shares a device with every other tunefarm process on this machine, whatever its user or data
// folder. The locks are folders in $TUNEFARM_LOCK_DIR, or /tmp; the kernel frees them when their holder dies.
class DeviceLock {
 public:
  using Use = DeviceUse;
  // The acquired locks, which are held until this is destroyed.
  struct Hold {
    std::unique_ptr<SuspensionGuard> guard;  // ends after the locks
    std::vector<File> locks;
  };

  static constexpr const char* kFolderVariable = "TUNEFARM_LOCK_DIR";

  // `name` is the lock name of a physical device. Without one, the device is the host's CPU.
  explicit DeviceLock(std::optional<std::string> name = std::nullopt) : name_(std::move(name)) {}
  // Makes a lock that only those share who name the same `folder`. That is created when it is first needed.
  DeviceLock(std::optional<std::string> name, std::filesystem::path folder)
      : name_(std::move(name)), folder_(std::move(folder)) {}

  // Blocks until the device is free for this use. A caller that waits to time is not overtaken by later ones.
  // Throws std::system_error if a lock cannot be opened, or if a signal comes after `stop` was requested.
  [[nodiscard]] Hold acquire(Use use, const std::stop_token& stop = {}) const;

 private:
  std::optional<std::string> name_;
  std::optional<std::filesystem::path> folder_;
};

std::filesystem::path folder_of_machine_locks();
// Opens what flock is called on, and creates it if needed. Throws std::system_error.
File open_lock(const std::filesystem::path& path);

}  // namespace tunefarm
