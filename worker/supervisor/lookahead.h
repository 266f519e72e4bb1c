#pragma once

#include "worker/supervisor/compiler_pool.h"

namespace tunefarm {

// Compiles the upcoming configurations that a lease announces, so that the device's runner finds their
// binaries on disk.
class Lookahead {
 public:
  explicit Lookahead(CompilerPool& pool) : pool_(pool) {}

  // Queues a COMPILE task for each upcoming configuration that was not queued recently. It does not block.
  void prepare(const wire::Task& leased, const wire::Problem& problem, const wire::Device& device,
               const DeviceSpec& compiler);

 private:
  CompilerPool& pool_;
  std::deque<std::string> begun_;  // hashes of queued tasks, as each lease announces most again
  std::string problem_hash_;
  std::shared_ptr<const wire::Problem> problem_;
};

}  // namespace tunefarm
