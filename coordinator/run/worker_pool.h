#pragma once

#include <set>
#include <string>

namespace tunefarm {

// The workers that could work for a run: connected, admitted, and neither draining nor in quarantine.
class WorkerPool {
 public:
  virtual ~WorkerPool() = default;
  [[nodiscard]] virtual size_t count(const std::string& device_class) const = 0;
  // Returns whether a worker of the class is on a host device that is not among these.
  [[nodiscard]] virtual bool has_other_host_device(const std::string& device_class,
                                                   const std::set<std::string>& host_devices) const = 0;
  [[nodiscard]] virtual bool has(const std::string& worker) const = 0;
  // Returns false while workers may still be on their way back to a new coordinator.
  [[nodiscard]] virtual bool is_settled() const = 0;
};

}  // namespace tunefarm
