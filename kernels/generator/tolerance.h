#pragma once

#include "kernels/generator/draft.h"

namespace tunefarm::kernels {

// What a generated problem is tuned with, and how far its outputs may stray. Inputs have magnitudes from 1/2
// to 1, so that no term of a sum is too small to be missed.
struct Tolerances {
  bool has_only_positive_inputs = false;  // for roots, logarithms, powers and quotients
  bool has_coarse_inputs = false;         // so that what is compared or rounded is exact, and at times equal
  std::string rtol;                       // as an expression
  std::map<std::string, std::string> atol;  // likewise, of each output
};

// Throws InputError for a sum that no size makes short enough to verify.
Tolerances tolerances_of(const Draft& draft);

}  // namespace tunefarm::kernels
