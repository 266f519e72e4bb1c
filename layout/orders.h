#pragma once

#include <vector>

#include "problem/hlo/graph.h"

namespace tunefarm::layout {

// Returns `first`, followed by one order for each other way to pick the `leading` most minor dimensions from
// `candidates`. The remaining dimensions keep the relative order that they have in `first`.
std::vector<hlo::Order> orders_leading_with(const hlo::Order& first, std::vector<size_t> candidates,
                                            size_t leading);

// Returns the orders to try for a tensor, starting with its own, on a chip whose costs depend on an operand's
// `visible` most minor dimensions. For a tensor of high rank, only the largest dimensions are moved, and only
// to the most minor positions.
std::vector<hlo::Order> orders_for(const hlo::Tensor& tensor, size_t visible);

}  // namespace tunefarm::layout
