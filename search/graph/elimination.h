#pragma once

#include <set>

#include "common/random.h"
#include "layout/model.h"

namespace tunefarm {

// For each tensor, the choices that it may take. The first is the one that it has.
using Candidates = std::vector<layout::Choices>;

// Minimises the sum of the terms by taking out one tensor after another, each for a table over its
// neighbours. Where every such step would pass `max_entries`, a tensor keeps the choice that it has.
class Elimination {
 public:
  // `counts` are the terms' own numbers of choices. Both must outlive it.
  Elimination(const std::vector<layout::Term>& terms, const std::vector<size_t>& counts,
              Candidates candidates, size_t max_entries, uint64_t seed);

  // Does a bounded amount of work. True while more is left.
  bool advance();
  // At its end: never worse than those that the tensors had, and the best of all where it is exact.
  [[nodiscard]] layout::Choices choices() const;
  [[nodiscard]] bool is_exact() const { return is_exact_; }

 private:
  struct Factor {
    std::vector<size_t> tensors;  // the last turns fastest
    std::vector<double> seconds;
    bool is_used = false;
  };

  [[nodiscard]] size_t count_of(size_t tensor) const { return candidates_[tensor].size(); }
  bool turn(const std::vector<size_t>& tensors);
  void add(const layout::Term& term);
  void add(Factor factor);
  void enqueue(size_t tensor);
  size_t one_to_hold(size_t tensor);
  void detach(size_t tensor);
  void sum_for(size_t tensor);
  void take_out(size_t tensor);
  void pick(size_t tensor);

  std::span<const layout::Term> terms_;  // that are yet to be added
  const std::vector<size_t>& counts_;
  Candidates candidates_;
  size_t max_entries_;
  Random random_;
  std::vector<Factor> factors_;
  std::vector<std::vector<size_t>> factors_of_;
  std::vector<std::set<size_t>> neighbours_;
  std::vector<size_t> entries_;                // of the table that taking a tensor out would fill
  std::set<std::pair<size_t, size_t>> queue_;  // the open tensors, by their entries
  std::vector<size_t> taken_out_;
  std::vector<size_t> picked_;  // among its candidates; 0 until the end, but while a table is filled
  std::vector<double> sums_;
  size_t work_ = 0;
  bool is_exact_ = true;
};

}  // namespace tunefarm
