#pragma once

#include "problem/hlo/graph.h"

namespace tunefarm::hlo {

// The order in which a link's consumer needs its tensor. A reading looks only at its `visible` most minor
// dimensions.
Order order_needed(const Link& link, const Order& from, const Order& to, size_t visible);
// Whether a disagreement takes a copy instruction, and is not the consumer's own work.
inline bool is_copied(const Link& link) {
  return link.relation != Relation::kTransposes && link.relation != Relation::kReshapes;
}

// The module's text with an order for each tensor, and a copy wherever a consumer needs another. All else
// stays as it was written.
std::string rewritten(const Graph& graph, const std::vector<Order>& orders, size_t visible);

}  // namespace tunefarm::hlo
