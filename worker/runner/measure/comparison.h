#pragma once

#include <optional>

#include "backends/data/elements.h"
#include "problem/plan.h"

// Whether an output holds the right thing after a run. Elements are compared where they lie.
namespace tunefarm {

// Thrown where a kernel's reference fails.
class ReferenceFailure : public InputError {
 public:
  ReferenceFailure(const Place& place, const std::string& cause, bool may_have_spoilt)
      : InputError(place, cause), may_have_spoilt_process(may_have_spoilt) {}

  bool may_have_spoilt_process;
};

// What an output must hold.
struct Expectation {
  BoundArgument output;
  size_t index;  // of the argument
  data::Elements initial;
  data::Elements expected;
  double atol;

  [[nodiscard]] bool is_poisoned() const { return output.spec->fill == Fill::kPoison; }
  // Returns a question about the output, with its tolerance and its poison.
  [[nodiscard]] data::Question question(data::Test test) const;
  // Returns the operands of such a question.
  [[nodiscard]] data::Operands operands(std::optional<data::Elements> found = std::nullopt) const;
};

// Returns the output's absolute tolerance: the problem's, or else default_atol().
double atol_of(const BoundArgument& output, const data::Elements& expected);
// Returns rtol times the mean magnitude of the finite, non-zero expected values, or 0 for integers. Values
// over a thousand times the first percentile are left out, or a mask of -1e9 would let anything pass.
double default_atol(const BoundArgument& output, const data::Elements& expected);

// Returns a wrong result that describes the first element for which |actual - expected| > atol + rtol *
// |expected|, if there is one. A NaN equals only a NaN, and an element that still has its poison equals
// nothing else.
std::optional<Outcome> compare(const Expectation& expectation, const data::Elements& actual);

}  // namespace tunefarm
