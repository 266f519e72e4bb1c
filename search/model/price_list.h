#pragma once

#include "search/model/build_model.h"
#include "search/model/surrogate.h"

namespace tunefarm {

// Says what a trial of each point in a pool costs, and how likely it is to give a time. A program that
// another size has built costs only its measurement.
class PriceList {
 public:
  // All arguments must outlive the list.
  PriceList(const Ledger& ledger, size_t size, const BuildModel& builds, const Surrogate& model)
      : ledger_(ledger), size_(size), builds_(builds), model_(model) {}

  // Returns each point's chance to give a time, for each unit of cost. It is 0 only for a program that is
  // known to be unusable.
  Eigen::ArrayXf yields();

 private:
  // A point of the pool whose program another size may have proposed.
  struct Shared {
    Eigen::Index index;
    size_t program;
  };

  void catch_up();

  const Ledger& ledger_;
  size_t size_;
  const BuildModel& builds_;
  const Surrogate& model_;
  std::optional<BuildModel::Forecast> forecast_;
  size_t forecast_from_ = 0;  // the number of programs behind `forecast_`
  std::vector<Shared> shared_;
  size_t looked_up_ = 0;  // the number of the group's programs that have been looked for in the pool
};

}  // namespace tunefarm
