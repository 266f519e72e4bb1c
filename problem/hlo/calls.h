#pragma once

#include <vector>

#include "problem/hlo/module.h"

// The call graph of a module: which computations run as part of the program, and how often. A computation
// that a reduction or a sort applies counts as part of that operation.
namespace tunefarm::hlo {

// Returns the computations that a call, a fusion or a conditional runs; for a while loop, its condition and
// then its body. Returns none for any other instruction. `caller` is the computation that holds the
// instruction. Throws InputError unless each callee is defined before it.
std::vector<size_t> callees_of(const Instruction& instruction, size_t caller, const Module& module);

// How each computation of a module runs. The first two vectors are indexed by computation.
struct Runs {
  std::vector<double> repeats;       // expected runs per run of the entry; 0 if it is never called
  std::vector<bool> is_fused;        // whether it runs inside a fusion
  std::vector<int> uncounted_loops;  // the lines of loops with an unknown trip count, which is taken as 1
};

// Propagates execution counts from the entry through the call graph. The branches of a conditional are taken
// to be equally likely. Throws InputError.
Runs runs_of(const Module& module);

}  // namespace tunefarm::hlo
