#pragma once

#include <array>
#include <map>

#include "simulator/model/coalescing.h"

namespace tunefarm::sim {

// The work that one fully traced group gives a compute unit and the memory. All amounts include skipped loop
// iterations.
struct GroupWork {
  // The actual cost of a site, such as its bank turns, and the minimum that it could be.
  struct Waste {
    double actual = 0;
    double minimum = 0;
  };
  struct GlobalRequest {
    const Request* request;
    Footprint footprint;
    uint32_t site;
    uint32_t occurrence;  // how many requests this site made earlier in the same warp
    double weight;
  };
  // The requests that the group's warps issue before the compute unit switches to another group.
  using Round = std::vector<GlobalRequest>;

  // Keeps pointers into `trace`, which must outlive this object.
  GroupWork(const Gpu& gpu, const Code& code, const GroupTrace& trace);

  std::array<double, kPipes> instructions{};  // warp instructions, by pipe
  double busy_lanes = 0;                      // active lanes, summed over those instructions
  double bank_turns = 0;
  double private_accesses = 0;
  std::map<uint32_t, Waste> conflicts;  // bank turns of local and constant memory, by site
  std::map<uint32_t, double> splits;    // how often a warp diverged, by site
  std::vector<Round> rounds;
};

// Returns the cycles that a warp would take if it had its compute unit to itself. `latencies` has, for each
// site, the latency of its loads from global memory.
double cycles_alone(const Gpu& gpu, const Code& code, const WarpTrace& warp,
                    const std::vector<double>& latencies);

}  // namespace tunefarm::sim
