#pragma once

#include "common/trial.h"
#include "common/wire/messages.pb.h"
#include "worker/runner/measure/steadiness.h"

namespace tunefarm {

// Supplies a race with its measurements.
struct TimingSource {
  std::function<Timing(size_t config)> sample_racer;  // returns one sample, with its cost
  Steadiness& steadiness;
  bool has_exact_scores = false;  // as Objective::may_be_exact has it
};

// Statistical racing: it times the configurations of a RACE task in interleaved rounds, and drops those that
// fall behind, until one is left or no more can be learnt. The answer has an outcome for each, and their
// order. docs/measuring.md has the rules.
wire::Answer run_race(const wire::Task& task, const TimingSource& source);

}  // namespace tunefarm
