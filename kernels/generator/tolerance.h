#pragma once

#include <set>

#include "kernels/generator/draft.h"

namespace tunefarm::kernels {

// The kind of inputs that a generated problem is tuned with, and how far its outputs may differ from the
// reference. Inputs have magnitudes from 1/2 to 1, so that any missing term of a sum is large enough to
// notice.
struct Tolerances {
  bool has_only_positive_inputs = false;        // for roots, logarithms, powers and quotients
  std::set<std::string> inputs_of_either_sign;  // the exceptions to that
  bool has_only_positive_scalars = false;
  // These inputs get no stated range, so that finalists also meet large values in them.
  std::set<std::string> unbounded_inputs;
  // Where it is set, inputs are its multiples, so that what is compared, rounded or added in few bits is
  // exact.
  std::optional<double> input_step;
  std::string rtol;                                // the relative tolerance, as an expression
  std::map<std::string, std::string> atol;         // each output's absolute tolerance, as an expression
  std::map<std::string, std::string> narrow_rtol;  // in place of `rtol`, for each output of a narrow type
};

// Estimates the tolerances from the draft's steps. Throws InputError for a float32 sum whose fixed number of
// terms is too large to verify at any size.
Tolerances tolerances_of(const Draft& draft);

}  // namespace tunefarm::kernels
