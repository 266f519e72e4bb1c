#pragma once

#include "common/wire/messages.pb.h"
#include "worker/runner/measure/steadiness.h"

namespace tunefarm {

// Supplies a race with its measurements.
struct TimingSource {
  struct Sample {
    double time_ms;
    double watts = 0;  // where the objective needs them
    double cost = 0;   // where the objective is a program's metric
    Metrics metrics;
  };
  std::function<Sample(size_t config)> sample_racer;
  Steadiness& steadiness;
  Objective objective = Objective::kTime;
};

// Statistical racing: it times the configurations of a RACE task in interleaved rounds, and drops those that
// fall behind, until one is left or no more can be learnt. The answer has an outcome for each, and their
// order. docs/measuring.md has the rules.
wire::Answer run_race(const wire::Task& task, const TimingSource& source);

}  // namespace tunefarm
