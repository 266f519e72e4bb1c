#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "problem/plan.h"

// What buffers hold before a launch, and whether they hold the right thing after it.
namespace tunefarm {

// Returns a buffer's contents before a launch. They depend only on the argument and `draw`, so they are the
// same on every worker.
std::string initial_contents(const BoundArgument& buffer, const ProblemFiles& files, uint64_t draw = 0);
std::string file_contents(const BoundArgument& buffer, const std::string& path, const ProblemFiles& files);

// Returns elements that no kernel computes, different for each `salt`: signalling NaNs, or random integers.
std::string poison(const ElementTraits& type, size_t count, const std::string& salt);

// Returns the absolute tolerance where the problem gives none: rtol times the mean magnitude of the finite,
// non-zero expected values, or 0 for integers. Values over a thousand times the first percentile are left
// out, or a mask of -1e9 would let anything pass.
double default_atol(const BoundArgument& output, std::string_view expected);

// Throws InputError where an output is expected to hold nothing at all, so that anything would pass.
void require_something_expected(const BoundArgument& output, std::string_view expected,
                                std::string_view initial);

// Describes the first element outside |actual - expected| <= atol + rtol * |expected|, if there is one.
// A NaN only equals a NaN, and an element that still has its `initial` poison equals nothing else.
std::optional<std::string> first_difference(const BoundArgument& output, double atol,
                                            std::string_view expected, std::string_view actual,
                                            std::string_view initial);

}  // namespace tunefarm
