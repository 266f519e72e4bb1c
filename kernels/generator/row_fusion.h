#pragma once

#include "kernels/generator/steps.h"

namespace tunefarm::kernels {

// Fuses the steps that reduce the rows of a matrix with those that use the results on the same rows. Returns
// packs in an order in which they may run. Each is either of Step::Kind::kOnePass throughout, or holds one of
// the other steps unchanged.
std::vector<Pack> fuse_rows(std::vector<Step> steps);

// Returns whether the element differs along a row of a kOnePass step.
bool is_along_row(const Element& element);

}  // namespace tunefarm::kernels
