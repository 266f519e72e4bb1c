#pragma once

#include <string>
#include <vector>

#include "coordinator/run.h"

// Which configurations a campaign measures beside its searches' own. One with a time races, however slow.
namespace tunefarm {

using Entrants = std::vector<Profile::Rival>;

// Each once, and only those that can run there.
Entrants fitting(const Entrants& entrants, const Problem& problem, const Sizes& sizes,
                 const Descriptor& device);

// Of this model at this size: the winner with its rivals. Of several profiles, that which `best` prefers.
Entrants stored_leaders(const std::vector<Profile>& profiles, const Problem& problem, const Sizes& sizes,
                        const Descriptor& device);

// The leaders, then this model's pinned configurations, so that a recheck makes those fresh too.
Entrants with_pins(Entrants leaders, const std::vector<Pin>& pins, const Problem& problem, const Sizes& sizes,
                   const Descriptor& device);

// What a finished run of the stored leaders, winner first, says of them.
struct Recheck {
  bool has_moved;
  std::string finding;
};
Recheck judge_leaders(const Run& run);

// The leaders that are worth measuring at every size. `weights` say how much each size's count.
Entrants pool_of(const std::vector<Entrants>& leaders, const std::vector<double>& weights);

// The leaders of other device classes of this type, the nearest kin's first, so that a device which borrows
// from them all has their times on each.
Entrants guests_of(const std::vector<Profile>& profiles, const Problem& problem, const Sizes& sizes,
                   const Descriptor& device);

}  // namespace tunefarm
