#pragma once

#include "common/value.h"
#include "kernels/generator/draft.h"

namespace tunefarm::kernels {

struct ChosenSizes {
  Sizes main;
  std::vector<Sizes> to_verify;         // all 1; primes; and one off a block
  std::vector<std::string> conditions;  // under which no elements overlap, and each extent fits an int
};

// By what each size is used for. The main size has the values of `wanted` that are the program's.
ChosenSizes choose_sizes(const Draft& draft, const Sizes& wanted, bool is_padded);

}  // namespace tunefarm::kernels
