#pragma once

#include <array>
#include <map>

#include "simulator/model/coalescing.h"

namespace tunefarm::sim {

// What one whole group asks of a compute unit and of the memory. All amounts count skipped iterations too.
struct GroupWork {
  // What a site loses, such as turns of the banks.
  struct Waste {
    double actual = 0;
    double least = 0;
  };
  struct GlobalRequest {
    const Request* request;
    Footprint footprint;
    uint32_t site;
    uint32_t occurrence;  // of that site in its warp
    double weight;
  };
  // What its warps ask for before the unit turns to another group.
  using Round = std::vector<GlobalRequest>;

  // The trace must outlive it.
  GroupWork(const Gpu& gpu, const Code& code, const GroupTrace& trace);

  std::array<double, kPipes> instructions{};  // of warps
  double busy_lanes = 0;                      // summed over those
  double bank_turns = 0;
  double private_accesses = 0;
  std::map<uint32_t, Waste> conflicts;  // of local and constant memory
  std::map<uint32_t, double> splits;    // how often a branch sent a warp both ways
  std::vector<Round> rounds;
};

// The cycles that a warp would take if it had its unit to itself. `latencies` are those of each site's loads
// from global memory.
double cycles_alone(const Gpu& gpu, const Code& code, const WarpTrace& warp,
                    const std::vector<double>& latencies);

}  // namespace tunefarm::sim
