#pragma once

#include <string>
#include <vector>

#include "choice/chain.h"

// What choose() would offer an application, precomputed for every device and size. An exported header follows
// these tables, and only has to test whether a configuration fits.
namespace tunefarm {

// The configurations to try on one group of devices: a model, a generation, a vendor, a type, or all devices.
struct DecisionGroup {
  // Configurations, best first, for the sizes at which a condition holds.
  struct Branch {
    std::string when;  // empty for the last branch
    std::vector<Config> configs;
  };
  // What was tuned at one size, which is called a place.
  struct Tuned {
    Sizes sizes;
    std::vector<Branch> branches;
  };
  struct Step {
    // How the places are used: a pin only at its own size; a pin at every size; only the nearest place; or
    // every place, nearest first.
    enum class Use : uint8_t { kPinnedThere, kPinned, kNearest, kNearestFirst };
    Use use;
    std::vector<Tuned> places;  // among equally near places, the first counts as nearer
  };

  Match match;
  // The group's device, with the limits that are assumed for it. Only the names that `match` compares count.
  Descriptor device;
  std::vector<Config> failed;  // configurations that failed on this model
  std::vector<Step> steps;
};

// Returns the groups in the order in which they are tried. The catalog must have its problem and its
// measurements.
std::vector<DecisionGroup> decisions_of(const Catalog& catalog);

}  // namespace tunefarm
