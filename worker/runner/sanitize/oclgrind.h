#pragma once

#include "worker/phases.h"
#include "worker/runner/sanitize/suspect.h"

namespace tunefarm {

// Interprets a variant of a back end that Oclgrind can run, under the lock that this needs. Returns a wrong
// result with its hazard, or else an outcome that says whether it has run.
Outcome run_oclgrind(const Suspect& suspect, PhaseReporter& phases);

}  // namespace tunefarm
