#pragma once

#include <optional>
#include <string_view>

#include "problem/plan.h"

// Whether an output holds the right thing after a run.
namespace tunefarm {

// Thrown where a kernel's reference fails.
class ReferenceFailure : public InputError {
 public:
  ReferenceFailure(const Place& place, const std::string& cause, bool may_have_spoilt)
      : InputError(place, cause), may_have_spoilt_process(may_have_spoilt) {}

  bool may_have_spoilt_process;
};

// What an output must hold. It points into its buffer.
struct Expectation {
  const BoundArgument& output;
  size_t index;  // of the argument
  std::string_view initial;
  std::string_view expected;
  double atol;

  // Returns whether the element is still poison in `contents`.
  [[nodiscard]] bool is_unwritten(std::string_view contents, size_t element) const;
  [[nodiscard]] WideNumber load(std::string_view contents, size_t element) const {
    return output.traits().load(contents.data() + element * output.traits().bytes);
  }
  // Returns whether |actual - expected| <= atol + rtol * |expected|. A NaN equals only a NaN.
  [[nodiscard]] bool tolerates(WideNumber actual, size_t element) const;
};

// Returns the output's absolute tolerance: the problem's, or else default_atol().
double atol_of(const BoundArgument& output, std::string_view expected);
// Returns rtol times the mean magnitude of the finite, non-zero expected values, or 0 for integers. Values
// over a thousand times the first percentile are left out, or a mask of -1e9 would let anything pass.
double default_atol(const BoundArgument& output, std::string_view expected);

// Returns a wrong result that describes the first element that is not tolerated, if there is one. An element
// that still has its poison equals nothing else.
std::optional<Outcome> compare(const Expectation& expectation, std::string_view actual);

}  // namespace tunefarm
