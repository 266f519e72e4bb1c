#pragma once

#include "common/trial.h"

namespace tunefarm {

// What a run's log says became of a trial's measurement or check.
struct TrialResult {
  Outcome outcome;
  bool is_machine_bound = false;  // the failure may be its machine's alone, such as a lack of memory
};

}  // namespace tunefarm
