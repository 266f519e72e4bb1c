#pragma once

#include <map>

#include "problem/hlo/graph.h"

// The tensors of a module whose layouts its caller can ask for.
namespace tunefarm::hlo {

// The tensors that the entry takes and returns, with tuples flattened. A result that reuses an argument's
// memory is the same tensor as that argument.
struct Entry {
  explicit Entry(const Graph& graph);

  // Returns the arguments, and then the results.
  [[nodiscard]] Graph::Leaves all() const;

  Graph::Leaves arguments;
  Graph::Leaves results;
};

// Returns the tensors of each site, by its number. A site is a place in the caller's source at which a layout
// can be constrained. The caller marks its values with frontend_attributes={tunefarm_site="NUMBER"}.
std::map<size_t, Graph::Leaves> sites_of(const Graph& graph);

}  // namespace tunefarm::hlo
