#pragma once

#include <string>
#include <string_view>

#include "problem/plan.h"

// What buffers hold before a launch.
namespace tunefarm {

// Returns a buffer's contents before a launch. They depend only on the argument, so they are the same on
// every worker.
std::string initial_contents(const BoundArgument& buffer, const ProblemFiles& files);
// Returns `count` further elements of the kind that a buffer with a random fill or a file has in `contents`.
std::string further_contents(const BoundArgument& buffer, std::string_view contents, size_t count,
                             uint64_t seed);
std::string file_contents(const BoundArgument& buffer, const std::string& path, const ProblemFiles& files);

// Returns elements that no kernel computes, different for each `salt`: signalling NaNs, or random integers.
std::string poison(const ElementTraits& type, size_t count, const std::string& salt);

}  // namespace tunefarm
