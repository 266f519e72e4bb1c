#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "common/value.h"

namespace tunefarm {

constexpr size_t kMaxCallsBytes = size_t{32} << 20;
constexpr double kMaxCalls = 1e30;  // at one size

// How often a program calls a kernel at each size.
struct Calls {
  std::map<Sizes, double> counts;
  std::vector<std::string> ignored_columns;
};

// Reads a CSV that has a column for some of the sizes, and optionally one of counts; without it, each row is
// one call. Sizes that have no column are taken from `base`. Throws InputError.
Calls read_calls(std::string_view text, const std::string& file, const Sizes& base);

}  // namespace tunefarm
