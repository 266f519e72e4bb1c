#pragma once

#include <string>
#include <vector>

#include "choice/chain.h"

// What choose() offers an application, worked out beforehand for every device and size. Whoever follows it
// need only tell whether a configuration fits.
namespace tunefarm {

struct DecisionGroup {
  struct Branch {
    std::string when;  // empty for the last
    std::vector<Config> configs;
  };
  struct Tuned {
    Sizes sizes;
    std::vector<Branch> branches;
  };
  struct Step {
    enum class Use : uint8_t { kPinnedThere, kPinned, kNearest, kNearestFirst };
    Use use;
    std::vector<Tuned> places;  // of those that are equally near, the first counts as nearer
  };

  Match match;
  // With the limits that are assumed for it. Its names count as far as the match goes.
  Descriptor device;
  std::vector<Config> failed;  // on this model
  std::vector<Step> steps;
};

// In the order in which they are tried. The catalog must have its problem and its measurements.
std::vector<DecisionGroup> decisions_of(const Catalog& catalog);

}  // namespace tunefarm
