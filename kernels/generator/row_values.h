#pragma once

#include <optional>
#include <set>

#include "kernels/generator/steps.h"

// A pack of one pass in single-assignment form. Each value is computed once, what a step writes reaches later
// steps without going through memory, and only an operand's last value is stored. The values are scheduled in
// sweeps along the row: one for each round of reductions, and a last one for the stores.
namespace tunefarm::kernels {

struct RowValue {
  // One load or operation. A kResult in it is the earlier value with that index.
  Term term;
  std::optional<Fold> fold;               // it is this reduction of `term` over the row
  std::optional<std::string> rounded_as;  // it is `term` as this operand's narrow type holds it
  bool is_along_row = false;              // it has a value for each column, and not one for the row
  size_t ready_at = 0;                    // the first sweep in which it can be known
  std::set<size_t> sweeps;                // those that use it, if it is along the row; the first computes it

  // Returns whether it loads a matrix, which other rows do not share.
  [[nodiscard]] bool is_matrix_load() const;
  // Returns whether it is kept for the whole row. Loads are, so that all can be in flight at once.
  [[nodiscard]] bool is_held() const { return !sweeps.empty() && (sweeps.size() > 1 || is_matrix_load()); }
};

struct RowValues {
  std::vector<RowValue> values;
  std::vector<Step> stores;  // their values are kResults or constants
  size_t last_sweep = 0;     // which stores

  // Returns the indices of the values along the row that a sweep computes or uses, in order. With
  // `from_memory` nothing is held, so they include all that those are computed from.
  [[nodiscard]] std::set<size_t> used_in(size_t sweep, bool from_memory) const;
  // Returns the greatest number of values that are held at once.
  [[nodiscard]] size_t most_held() const;
};

// Converts a pack of Step::Kind::kOnePass. The operands in `unneeded` are not stored.
RowValues row_values_of(const Program& program, const Pack& pack, const std::set<std::string>& unneeded);

}  // namespace tunefarm::kernels
