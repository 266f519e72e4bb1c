#pragma once

#include "common/problem/problem.h"
#include "common/profile.h"

// The hashes that say what a problem's results are checked against. They are stored, so they never change.
namespace tunefarm {

// It is made from the problem's text, and so holds for every size.
std::string rules_hash_of(const Problem& problem);

// Its data hash is empty where the problem has no data files, or was loaded without those of this size.
Verification verification_of(const Problem& problem, const Sizes& tuned);

}  // namespace tunefarm
