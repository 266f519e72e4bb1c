#pragma once

#include "simulator/plugin/machine.h"

namespace tunefarm::sim {

// Implements Kernel::run(). It must be called from a job of Machine::launch().
uint64_t run_checked(Machine& machine, const Listing& listing, uint64_t limit, bool heeds_races);

}  // namespace tunefarm::sim
