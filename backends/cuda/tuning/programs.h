#pragma once

#include <list>

#include "backends/cuda/compiler.h"
#include "backends/cuda/program.h"
#include "problem/used_macros.h"

namespace tunefarm::cuda {

// Keeps the programs that were used last, as each is timed at several sizes. Methods throw VariantFailure.
class RecentPrograms {
 public:
  RecentPrograms(const Compiler& compiler, const DeviceLimits& limits)
      : compiler_(compiler), limits_(limits) {}

  std::shared_ptr<const Cubin> cubin_for(const Plan& plan) { return entry_for(plan).cubin; }
  // Returns the plan's program, loaded. One with variables is loaded anew, so that no variant finds what
  // another has left in them.
  std::shared_ptr<const Program> loaded(const Plan& plan);
  void clear() { entries_.clear(); }

 private:
  struct Entry {
    std::string key;
    std::shared_ptr<const Cubin> cubin;
    std::shared_ptr<const Program> program;
  };

  Entry& entry_for(const Plan& plan);

  const Compiler& compiler_;
  const DeviceLimits& limits_;
  MacroPruner pruner_;
  std::list<Entry> entries_;  // the latest first
};

}  // namespace tunefarm::cuda
