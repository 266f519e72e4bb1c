#pragma once

#include <set>
#include <string>

namespace tunefarm {

// What decides which trials a worker is given.
struct WorkerTraits {
  std::string name;      // unique, and the same with every coordinator
  std::string machine;   // equal for the workers that share a cache of binaries
  size_t lookahead = 0;  // how many upcoming trials its runner can build along with one
  size_t compilers = 0;  // how many programs it can compile at once, beside its device
};

// The sums over some workers.
struct Capacity {
  size_t workers = 0;
  size_t lookahead = 0;
  size_t compilers = 0;
};

// The workers that could work for a run: connected, admitted, and neither draining nor in quarantine.
class WorkerPool {
 public:
  virtual ~WorkerPool() = default;
  [[nodiscard]] virtual Capacity capacity(const std::string& device_class) const = 0;
  [[nodiscard]] size_t count(const std::string& device_class) const { return capacity(device_class).workers; }
  [[nodiscard]] virtual bool has_machine(const std::string& device_class,
                                         const std::string& machine) const = 0;
  // Returns whether a worker of the class is on a host device that is not among these.
  [[nodiscard]] virtual bool has_other_host_device(const std::string& device_class,
                                                   const std::set<std::string>& host_devices) const = 0;
  [[nodiscard]] virtual bool has(const std::string& worker) const = 0;
  // Returns false while workers may still be on their way back to a new coordinator.
  [[nodiscard]] virtual bool is_settled() const = 0;
};

}  // namespace tunefarm
