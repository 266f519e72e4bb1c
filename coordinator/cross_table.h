#pragma once

#include <map>
#include <set>
#include <string>

#include "coordinator/candidates.h"

namespace tunefarm {

// The times of a pool of configurations at each size of a campaign, on one device class.
class CrossTable {
 public:
  // `calls` has the count at each of the problem's sizes, or nothing.
  CrossTable(CandidateList pool, std::vector<double> calls)
      : pool_(std::move(pool)), calls_(std::move(calls)) {}

  [[nodiscard]] const CandidateList& pool() const { return pool_; }
  // The run has finished, and had all of the pool that can run at its size.
  void add(size_t size, const Run& run);
  // Stores the portfolio that loses least, unless a verified one would give way to it. Returns any note.
  std::string publish(size_t max_variants, Context& context) const;

 private:
  CandidateList pool_;
  std::vector<double> calls_;
  std::map<size_t, Portfolio::TunedSize> rows_;
  std::set<size_t> checked_;  // of the pool: at some size
  std::set<size_t> failed_;
  Portfolio heading_;
};

}  // namespace tunefarm
