#pragma once

#include "simulator/plugin/machine.h"

namespace tunefarm::sim {

// Kernel::run(), as a job of the machine.
uint64_t run_checked(Machine& machine, const Listing& listing, uint64_t limit, bool heeds_races);

}  // namespace tunefarm::sim
