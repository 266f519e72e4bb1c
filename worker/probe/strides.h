#pragma once

#include "worker/probe/probe_runner.h"

namespace tunefarm::probe {

// How fast rows are read, by the distance between them.
struct StrideSweep {
  std::map<int64_t, double> gbps;  // by the stride in bytes
  // Where the dips have a period, and are about as deep as one partition's share.
  std::optional<int64_t> partitions;
  int64_t partition_bytes = 0;
  // Where they have none: the strides that defeat a hash, each with its slowdown beside its neighbours.
  std::map<int64_t, double> slow_strides;
};

StrideSweep sweep_strides(ProbeRunner& runner);

}  // namespace tunefarm::probe
