#pragma once

#include "problem/hlo/graph.h"

namespace tunefarm::hlo {

// Returns the order in which a link's consumer needs its tensor, given the orders of the link's two ends. A
// reading looks only at its `visible` most minor dimensions, so `from` will do if it agrees in those.
Order order_needed(const Link& link, const Order& from, const Order& to, size_t visible);
// Returns whether a layout mismatch on this link needs a copy instruction. A transpose or a reshape moves the
// data itself.
inline bool is_copied(const Link& link) {
  return link.relation != Relation::kTransposes && link.relation != Relation::kReshapes;
}

// Returns the module's text with `orders[t]` as the layout of each tensor `t`, and with a copy wherever a
// consumer needs another layout. Everything else stays as it was written.
std::string rewritten(const Graph& graph, const std::vector<Order>& orders, size_t visible);

}  // namespace tunefarm::hlo
