#pragma once

#include "simulator/plugin/machine.h"

namespace tunefarm::sim {

// For a job of the machine. Both must outlive it.
std::unique_ptr<Tracer> make_tracer(Machine& machine, const Listing& listing, size_t warp,
                                    bool has_real_inputs);

}  // namespace tunefarm::sim
