#pragma once

#include <vector>

#include "common/value.h"

namespace tunefarm::sim {

// Returns ever smaller sizes at which a variant that is correct at `tuned` is very likely correct too. The
// largest value shrinks first. It becomes a power of two, times any odd factor that the variant's tiles may
// need in order to divide it. The list excludes `tuned`, and is empty if nothing can shrink.
std::vector<Sizes> shrunk_from(const Sizes& tuned, const Config& config);

}  // namespace tunefarm::sim
