#pragma once

#include <string>
#include <vector>

#include "coordinator/run/run.h"

// Which configurations a campaign measures beside its searches' own. One with a time races, however slow.
namespace tunefarm {

using CandidateList = std::vector<Profile::Candidate>;

// Each once, and only those that can run there.
CandidateList fitting(const CandidateList& candidates, const Problem& problem, const Sizes& sizes,
                      const Descriptor& device);

// Of this model at this size: the winner with its runners-up. Of several profiles, that which `best` prefers.
CandidateList stored_leaders(const std::vector<Profile>& profiles, const Problem& problem, const Sizes& sizes,
                             const Descriptor& device);

// The leaders, then this model's pinned configurations, so that a recheck makes those fresh too.
CandidateList with_pins(CandidateList leaders, const std::vector<Pin>& pins, const Problem& problem,
                        const Sizes& sizes, const Descriptor& device);

// What a finished run of the stored leaders, winner first, says of them.
struct Recheck {
  bool has_moved;
  std::string finding;
};
Recheck judge_leaders(const Run& run);

// The leaders that are worth measuring at every size. `weights` say how much each size's count.
CandidateList pool_of(const std::vector<CandidateList>& leaders, const std::vector<double>& weights);

// The leaders of other device classes of this type, the nearest kin's first, so that a device which borrows
// from them all has their times on each.
CandidateList foreign_leaders(const std::vector<Profile>& profiles, const Problem& problem,
                              const Sizes& sizes, const Descriptor& device);

}  // namespace tunefarm
