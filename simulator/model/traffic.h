#pragma once

#include "simulator/model/group_work.h"
#include "simulator/model/sampling.h"

namespace tunefarm::sim {

// The global memory traffic of a launch's sampled waves.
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
    double used_bytes = 0;   // that the lanes asked for
    double moved_bytes = 0;  // that the transactions carried
    double latency = 0;      // summed over the requests
  };

  std::vector<Wave> waves;                              // one for each of Sample::waves
  std::map<uint32_t, OfSite> sites;                     // over the whole launch
  std::array<std::vector<double>, 2> first_wave_bytes;  // by partition: [0] loads, [1] the rest
  double unevenness = 1;                                // memory time, relative to evenly loaded partitions
  double share_of_opening_rows = 0;
  bool is_l2_the_busier = false;
};

// Replays the sample's global requests through the memory system. `works` has an entry for each whole group,
// and `buffer_bytes` has the size of each of the call's buffers.
Traffic traffic_of(const Gpu& gpu, const Sample& sample, const std::vector<GroupWork>& works,
                   const std::vector<size_t>& buffer_bytes, bool is_cache_cold);

}  // namespace tunefarm::sim
