#pragma once

#include <vector>

#include "common/descriptor.h"
#include "problem/problem.h"

namespace tunefarm::sim {

// Returns ever smaller sizes at which a variant that is correct at `tuned` is very likely correct too. The
// largest value shrinks first. It becomes a power of two, times any odd factor that the variant's tiles may
// need in order to divide it. The list excludes `tuned`, and is empty if nothing can shrink.
std::vector<Sizes> shrunk_from(const Sizes& tuned, const Config& config);

// Returns those of the shrunk sizes that the problem allows for the variant, padded to its multiples. A
// problem with data files has none.
std::vector<Sizes> allowed_shrunk_sizes(const Problem& problem, const Sizes& tuned, const Config& config,
                                        const Descriptor& device);

// The total size of a problem's inputs and outputs.
struct Amount {
  double elements = 0;
  double bytes = 0;
};
Amount amount_at(const Problem& problem, const Sizes& sizes, const Descriptor& device);

}  // namespace tunefarm::sim
