#pragma once

#include <map>
#include <set>
#include <string>

#include "coordinator/candidates.h"

namespace tunefarm {

// The times of a pool of configurations at each size of a campaign, on one device class.
class CrossTable {
 public:
  // `calls` holds the number of calls at each of the problem's sizes, or is empty if all count alike.
  CrossTable(CandidateList pool, std::vector<double> calls)
      : pool_(std::move(pool)), calls_(std::move(calls)) {}

  [[nodiscard]] const CandidateList& pool() const { return pool_; }
  // Records the times at the size with this index. The run must have finished, and must have included all of
  // the pool that can run at its size.
  void add(size_t size, const Run& run);
  // Stores the portfolio with the smallest loss, unless an unverified one would replace a verified one or
  // fewer than two sizes have results. It may return a note for the user.
  std::optional<std::string> publish(size_t max_variants, Context& context) const;

 private:
  CandidateList pool_;
  std::vector<double> calls_;
  std::map<size_t, Portfolio::TunedSize> rows_;
  std::set<size_t> checked_;  // indices into the pool: raced, and so checked, at some size
  std::set<size_t> failed_;   // indices into the pool: failed at some size
  Portfolio heading_;         // the fields that identify the portfolio, from the first size's winner
  size_t doubted_sizes_ =
      0;  // these have no row, as their winners took less time than the declared work needs
};

}  // namespace tunefarm
