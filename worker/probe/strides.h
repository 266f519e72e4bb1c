#pragma once

#include "worker/probe/probe_runner.h"

namespace tunefarm::probe {

// How fast rows are read, by the distance between them.
struct StrideSweep {
  std::map<int64_t, double> gbps;  // by the stride in bytes
  // The memory partitions are known if the dips in bandwidth are periodic, and about as deep as one
  // partition's share.
  std::optional<int64_t> partitions;
  int64_t partition_bytes = 0;
  // Otherwise, these are the strides that defeat the address hash, each with its slowdown relative to its
  // neighbours.
  std::map<int64_t, double> slow_strides;
};

// Measures bandwidth over a range of strides, and infers the memory partitions from partition camping.
StrideSweep sweep_strides(ProbeRunner& runner);

}  // namespace tunefarm::probe
