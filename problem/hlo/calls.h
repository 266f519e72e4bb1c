#pragma once

#include <vector>

#include "problem/hlo/module.h"

// Which computations run as part of the program, and how often. Those that a reduction or a sort applies are
// part of that operation.
namespace tunefarm::hlo {

// Of a call, a fusion or a conditional; of a loop, its condition and its body. Empty for anything else.
// Throws InputError.
std::vector<size_t> callees_of(const Instruction& instruction, size_t caller, const Module& module);

struct Runs {
  std::vector<double> repeats;  // of each computation; 0 where it is none of these
  std::vector<bool> is_fused;
  std::vector<int> uncounted_loops;  // the lines of those that count as one trip
};

// The branches of a conditional are equally likely. Throws InputError.
Runs runs_of(const Module& module);

}  // namespace tunefarm::hlo
