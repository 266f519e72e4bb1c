#pragma once

#include <vector>

#include "problem/hlo/graph.h"

namespace tunefarm::layout {

// One for each way to choose the `leading` most minor dimensions from `candidates`. The rest keep the order
// that they have in `first`, which comes first.
std::vector<hlo::Order> orders_leading_with(const hlo::Order& first, std::vector<size_t> candidates,
                                            size_t leading);

// Those that are tried for a tensor, its own first, on a chip that sees the `visible` most minor dimensions.
std::vector<hlo::Order> orders_for(const hlo::Tensor& tensor, size_t visible);

}  // namespace tunefarm::layout
