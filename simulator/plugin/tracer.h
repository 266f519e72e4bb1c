#pragma once

#include "simulator/plugin/machine.h"

namespace tunefarm::sim {

// Creates a tracer for warps of `warp` lanes, for use in a job of Machine::launch(). The machine and the
// listing must outlive it. See Kernel::trace() for `has_real_inputs`.
std::unique_ptr<Tracer> make_tracer(Machine& machine, const Listing& listing, size_t warp,
                                    bool has_real_inputs);

}  // namespace tunefarm::sim
