#pragma once

#include "simulator/gpu.h"

namespace tunefarm::sim {

// How many groups of a launch a compute unit holds at once.
struct Occupancy {
  // Computes it for groups of `items` work-items, which must be within the device's limits. If the registers
  // do not suffice for one group, the excess spills, as with a compiler that knows the group's size.
  Occupancy(const Gpu& gpu, size_t items, size_t local_bytes, size_t wanted_registers);

  size_t warps;            // per group
  size_t registers;        // that an item gets
  size_t spilled;          // registers that an item needs beyond those
  size_t groups;           // resident on one unit; at least 1
  const char* limited_by;  // the resource that limits `groups`, in words
};

}  // namespace tunefarm::sim
