#pragma once

#include "worker/device.h"
#include "worker/phases.h"
#include "worker/runner/sanitize/suspect.h"

// The sanitizers. Each takes the lock that it needs, and returns a wrong result with its hazard, or else an
// outcome that says whether it has run.
namespace tunefarm {

// Interprets a variant of a back end that Oclgrind can run.
Outcome run_oclgrind(const Suspect& suspect, PhaseReporter& phases);
// Runs a variant on its device, under NVIDIA's memcheck and racecheck.
Outcome run_compute_sanitizer(const Suspect& suspect, const DeviceSpec& device, PhaseReporter& phases);

}  // namespace tunefarm
