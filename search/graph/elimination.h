#pragma once

#include <set>

#include "common/random.h"
#include "layout/model.h"

namespace tunefarm {

// For each tensor, the choices that it may take. The first is its current choice.
using Candidates = std::vector<layout::Choices>;

// Minimises a sum of terms by bucket elimination. Tensors are eliminated one by one, smallest table first:
// each is replaced by a table of its minimum cost for every combination of its neighbours' choices. If even
// the smallest table would exceed `max_entries`, a tensor is held at its current choice instead, and the
// result is no longer exact.
class Elimination {
 public:
  // `counts` gives each tensor's full number of choices, by which the terms' tables are indexed. `terms` and
  // `counts` must outlive this object.
  Elimination(const std::vector<layout::Term>& terms, const std::vector<size_t>& counts,
              Candidates candidates, size_t max_entries, uint64_t seed);

  // Does a bounded amount of work. Returns true while more is left.
  bool advance();
  // Returns the result, once advance() has returned false. It is never worse than the current choices, and is
  // the optimum over the candidates if is_exact().
  [[nodiscard]] layout::Choices choices() const;
  [[nodiscard]] bool is_exact() const { return is_exact_; }

 private:
  // A table of costs over the candidates of some tensors.
  struct Factor {
    std::vector<size_t> tensors;  // the last varies fastest in `seconds`
    std::vector<double> seconds;
    bool is_used = false;  // whether an eliminated tensor's bucket has taken it
  };

  [[nodiscard]] size_t count_of(size_t tensor) const { return candidates_[tensor].size(); }
  bool next_combination(const std::vector<size_t>& tensors);
  void add(const layout::Term& term);
  void add(Factor factor);
  void enqueue(size_t tensor);
  size_t one_to_hold(size_t tensor);
  void detach(size_t tensor);
  void sum_for(size_t tensor);
  void take_out(size_t tensor);
  void pick(size_t tensor);

  std::span<const layout::Term> terms_;  // those that are not factors yet
  const std::vector<size_t>& counts_;
  Candidates candidates_;
  size_t max_entries_;
  Random random_;
  std::vector<Factor> factors_;
  std::vector<std::vector<size_t>> factors_of_;
  std::vector<std::set<size_t>> neighbours_;
  std::vector<size_t> entries_;  // the size of the table that eliminating each tensor would fill
  std::set<std::pair<size_t, size_t>> queue_;  // the remaining tensors, ordered by `entries_`
  std::vector<size_t> taken_out_;              // the eliminated tensors, in order
  // Each tensor's index among its candidates. It is 0 until the backward pass, except while it serves as the
  // counter that fills a table.
  std::vector<size_t> picked_;
  std::vector<double> sums_;
  size_t work_ = 0;
  bool is_exact_ = true;
};

}  // namespace tunefarm
