#pragma once

#include <functional>

#include "problem/plan.h"

namespace tunefarm {

// What running a variant at a size has shown. Nothing is shown where the reference cannot run.
enum class SizeVerdict : uint8_t { kPassed, kFailed, kUnknown };

// Finds out at which sizes, other than the problem's own, a variant that passed at `tuned` is right. `run` tries it
// at one that the constraints allow.
//
// The first sizes are odd and unequal, and leave the longest and the shortest tail of any tile. If the variant fails
// there, they are multiplied by 2, 4, 8 and so on, until it passes. Then the smallest such size that passes is sought.
// A problem with data files has only its own sizes, so its coverage comes from verify.sizes.
SizeCoverage explore_sizes(const Problem& problem, const Sizes& tuned, const Config& config,
                           const Descriptor& device, const std::function<SizeVerdict(const Sizes&)>& run);

}  // namespace tunefarm
