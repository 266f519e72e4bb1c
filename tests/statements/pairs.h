#pragma once

#include "search/space.h"

namespace tunefarm::test {

struct Covering {
  std::vector<Config> configs;
  size_t pairs = 0;  // that a valid configuration can have
};

// Valid configurations with the settings of `choice`, among which every such pair of two parameters' values
// occurs. Nothing is left to chance.
Covering cover_pairs(const Space& space, const Config& choice);

}  // namespace tunefarm::test
