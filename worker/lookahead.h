#pragma once

#include "worker/compiler_pool.h"

namespace tunefarm {

// Has what a lease announces compiled, so that the device's runner finds the binaries on disk.
class Lookahead {
 public:
  explicit Lookahead(CompilerPool& pool) : pool_(pool) {}

  void prepare(const wire::Task& leased, const wire::Problem& problem, const wire::Device& device,
               const DeviceSpec& compiler);

 private:
  CompilerPool& pool_;
  std::deque<std::string> begun_;  // each lease announces most of them again
  std::string problem_hash_;
  std::shared_ptr<const wire::Problem> problem_;
};

}  // namespace tunefarm
