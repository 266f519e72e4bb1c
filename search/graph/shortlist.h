#pragma once

#include "search/graph/baseline.h"

namespace tunefarm {

// Layouts that a caller can ask XLA for. It names only those that differ from the module's own.
struct Proposal {
  using Orders = std::map<size_t, hlo::Order>;

  Orders arguments;    // by their place among the entry's arguments
  Orders results;      // by their place among its results
  Orders constraints;  // by the number of their site
  double seconds = 0;  // the model's time, which credits constraints with nothing
  std::optional<double> speedup;
};

// Returns up to `count` distinct proposals, the fastest first. Besides the model's optimum it has parts of
// that, since a model that is wrong about one tensor would otherwise spoil the gain from all others.
std::vector<Proposal> shortlist(const layout::Model& model, const Baseline& baseline, size_t count);

}  // namespace tunefarm
