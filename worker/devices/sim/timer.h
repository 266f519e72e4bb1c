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

  // `limit` is of the instructions of one group. Throws VariantFailure.
  Result time(const Problem& problem, const Sizes& sizes, const Plan& plan, uint64_t limit);

 private:
  const Gpu& gpu_;
  Binder& binder_;
  // Of the latest problem and size, by the index of their arguments. Tracing leaves them as they were.
  std::string key_;
  std::map<size_t, Pages> inputs_;
};

}  // namespace tunefarm::sim
