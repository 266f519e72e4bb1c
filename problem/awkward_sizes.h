#pragma once

#include <functional>

#include "problem/plan.h"

namespace tunefarm {

// What running a variant at a size has shown. Nothing is shown where the reference cannot run.
enum class SizeVerdict : uint8_t { kPassed, kFailed, kUnknown };

// Finds out at which sizes, other than the problem's own, a variant that passed at `tuned` is right. `run`
// tries it at one that the constraints allow.
//
// It looks for the widest family of sizes in which the variant passes a few telling ones: first all sizes,
// then the multiples of 2, 4, 8 and so on, then the powers of two, and then the same with some dimensions as
// they were tuned. In that family it seeks the smallest size that passes, and tries one above the tuned size.
// A problem with data files or recorded tensors has only its own sizes, so its coverage comes from
// verify.sizes.
SizeCoverage explore_sizes(const Problem& problem, const Sizes& tuned, const Config& config,
                           const Descriptor& device, const std::function<SizeVerdict(const Sizes&)>& run);

}  // namespace tunefarm
