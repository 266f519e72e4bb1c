#pragma once

#include "simulator/gpu.h"

namespace tunefarm::sim {

// How many groups of a launch a compute unit holds at once.
struct Occupancy {
  // A group must be within the device's limits. One that is short of registers spills, as a compiler that
  // knows its size would have it.
  Occupancy(const Gpu& gpu, size_t items, size_t local_bytes, size_t wanted_registers);

  size_t warps;  // of a group
  size_t registers;
  size_t spilled;
  size_t groups;
  const char* limited_by;
};

}  // namespace tunefarm::sim
