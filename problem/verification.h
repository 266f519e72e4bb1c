#pragma once

#include "common/profile.h"
#include "problem/problem.h"

// The hashes that say what a problem's results are checked against. They are stored, so they never change.
namespace tunefarm {

// Returns the hash of the verification rules: the reference, inputs, tolerances and verification sizes. It is
// made from unevaluated expressions, and so holds for every size.
std::string rules_hash_of(const Problem& problem);

// Returns the rules hash and the data hash at a size. The data hash is absent if the problem has no data
// files, or was loaded without those of this size.
Verification verification_of(const Problem& problem, const Sizes& tuned);

// Returns the data hash at a size that the problem need not have been loaded for, given its files' hashes by
// path. Returns nothing unless those files serve that size too.
std::optional<std::string> data_hash_at(const Problem& problem, const Sizes& sizes,
                                        const std::map<std::string, std::string>& file_hashes);

// Returns whether the problem is an HLO module, or has a reference or expected outputs, even if it was loaded
// without verification.
bool can_be_verified(const Problem& problem);
bool has_data_files(const Problem& problem);

}  // namespace tunefarm
