#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "backends/data/elements.h"
#include "problem/plan.h"

// What buffers hold before a launch. It depends only on the argument, and so is the same on every worker and
// device.
namespace tunefarm {

// Returns the pattern of a buffer's contents, or nothing if they come from a file.
std::optional<data::Pattern> initial_pattern(const BoundArgument& buffer);
// Returns the pattern of other contents of the same kind, for a buffer with a random fill or a permutation.
data::Pattern redrawn_pattern(const BoundArgument& buffer, uint64_t seed);
// Returns the pattern of elements that no kernel computes, which is different for each `salt`.
data::Pattern poison_of(const ElementTraits& type, const std::string& salt);

// The functions below give contents on the host.
std::string initial_contents(const BoundArgument& buffer, const ProblemFiles& files);
std::string poison(const ElementTraits& type, size_t count, const std::string& salt);
std::string file_contents(const BoundArgument& buffer, const std::string& path, const ProblemFiles& files);
// Draws `count` elements within the range of a user's floating-point array. They keep away from its ends,
// unequally, so that its minimum, maximum and mean all change. Zeros, infinities and NaNs stay in their
// places, as they are often masks or padding. Whole numbers, which are often labels, stay whole.
std::string redrawn_array(const BoundArgument& buffer, std::string_view array, size_t count, uint64_t seed);

}  // namespace tunefarm
