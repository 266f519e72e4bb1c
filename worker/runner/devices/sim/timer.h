#pragma once

#include "common/pages.h"
#include "simulator/binder.h"

namespace tunefarm::sim {

// Works out a variant's time at the tuned size, from a sample of its work-groups.
class Timer {
 public:
  struct Result {
    double time_ms = 0;
    Analysis analysis;
    double longest_item = 0;  // in instructions
  };

  Timer(const Gpu& gpu, Binder& binder) : gpu_(gpu), binder_(binder) {}

  // Estimates the plan's time. `limit` is the maximum number of instructions of one work-group. Throws
  // VariantFailure if the variant faults or launches nothing.
  Result time(const Problem& problem, const Sizes& sizes, const Plan& plan, uint64_t limit);

 private:
  const Gpu& gpu_;
  Binder& binder_;
  // These cache the buffers of the latest problem and size, by argument index. Tracing leaves them unchanged.
  std::string key_;
  std::map<size_t, Pages> inputs_;
};

}  // namespace tunefarm::sim
