#pragma once

#include <map>
#include <optional>
#include <string>

#include "worker/supervisor/compiler_pool.h"
#include "worker/supervisor/problem_cache.h"

namespace tunefarm {

// The builds that the coordinator has given to one device's worker. The machine's compilers perform them, so
// that the device's runner finds their binaries in the cache.
class Builds {
 public:
  explicit Builds(CompilerPool& pool);

  // Takes on the list's new builds, and cancels those that it lacks.
  void set(const wire::FromCoordinator::Builds& list);
  void clear() { builds_.clear(); }
  // Passes the builds whose problems are at hand to the pool. Returns the hash of a problem that is not.
  std::optional<std::string> start(ProblemCache& problems, const wire::Device& device,
                                   const DeviceSpec& compiler);

  // Returns a file descriptor that is readable once a build has ended.
  [[nodiscard]] int fd() const { return has_ended_->fd(); }
  // Takes the answers of the builds that have ended. Returns whether there were any.
  bool collect();
  [[nodiscard]] bool is_busy() const;
  // Sets the heartbeat's list of builds.
  void report(wire::ToCoordinator::Heartbeat& heartbeat) const;

 private:
  struct Build {
    wire::Task task;
    std::optional<CompilerPool::Ticket> ticket;  // while the pool has it
    std::optional<wire::Answer> answer;
  };

  CompilerPool& pool_;
  // This is an eventfd. It is shared, as the pool's threads may write to it after the Builds are gone.
  std::shared_ptr<const File> has_ended_;
  std::map<uint64_t, Build> builds_;                                          // by id
  std::map<std::string, std::shared_ptr<const wire::Problem>> without_data_;  // by hash, those in use
};

}  // namespace tunefarm
