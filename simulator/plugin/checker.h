#pragma once

#include "simulator/plugin/machine.h"

namespace tunefarm::sim {

// Implements Kernel::run(). It must be called from a job of Machine::launch().
Interpreted run_checked(Machine& machine, const Listing& listing, const Checks& checks);

}  // namespace tunefarm::sim
