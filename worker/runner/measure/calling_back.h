#pragma once

#include "worker/runner/measure/workload.h"

// Asks the process that started the campaign what its functions say; docs/problem-file.md has the protocol.
// Both throw InputError if that process is out of reach, or one of its functions fails.
namespace tunefarm {

// Shows it the buffers that a run has left. Throws VariantFailure if it rejects them.
void show_outputs(const Callbacks& callbacks, const Config& config, Workload& workload);

// What is known of a variant when it is scored.
struct Observations {
  const Config& config;
  const Timing& timing;
  const Metrics& metrics;
  const Sizes& resources;
  const Sizes& conditions;
};
// Returns the value of the objective.
double ask_for_score(const Observations& observations);

}  // namespace tunefarm
