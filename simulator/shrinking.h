#pragma once

#include <vector>

#include "common/value.h"

namespace tunefarm::sim {

// Ever smaller sizes, at which a variant that is right at the tuned one very likely is too. The largest value
// shrinks first, to powers of two, times what else the variant's tiles may need to divide it.
std::vector<Sizes> shrunk_from(const Sizes& tuned, const Config& config);

}  // namespace tunefarm::sim
