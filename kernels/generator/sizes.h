#pragma once

#include "common/value.h"
#include "kernels/generator/draft.h"

namespace tunefarm::kernels {

// The sizes at which a generated problem is tuned and verified.
struct ChosenSizes {
  Sizes main;
  std::vector<Sizes> to_verify;         // all ones; primes; long rows, for one pass; and one off a block size
  std::vector<std::string> conditions;  // constraints: no elements overlap, and each extent fits an int
};

// Chooses values for each size from what it is used for. The main size takes its values from `wanted` where
// they are given; names that the program does not have are ignored.
ChosenSizes choose_sizes(const Draft& draft, const Sizes& wanted, bool is_padded);

}  // namespace tunefarm::kernels
