#pragma once

#include "simulator/model/group_work.h"
#include "simulator/model/sampling.h"

namespace tunefarm::sim {

// What the global requests of a launch's sampled waves come to.
struct Traffic {
  struct Wave {
    double memory_ns = 0;
    double transactions = 0;
    double l2_bytes = 0;
    double dram_bytes = 0;
  };
  struct OfSite {
    Transfer transfer = Transfer::kLoad;
    double requests = 0;
    double transactions = 0;
    double used_bytes = 0;
    double moved_bytes = 0;
    double latency = 0;  // summed over the requests
  };

  std::vector<Wave> waves;
  std::map<uint32_t, OfSite> sites;                     // over the whole launch
  std::array<std::vector<double>, 2> first_wave_bytes;  // of loads, and of the rest, by partition
  double unevenness = 1;                                // the memory's time over that with even partitions
  double share_of_opening_rows = 0;
  bool is_l2_the_busier = false;
};

// `buffer_bytes` are those of the call's buffers.
Traffic traffic_of(const Gpu& gpu, const Sample& sample, const std::vector<GroupWork>& works,
                   const std::vector<size_t>& buffer_bytes, bool is_cache_cold);

}  // namespace tunefarm::sim
