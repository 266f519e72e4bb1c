#pragma once

#include <vector>

#include "common/descriptor.h"
#include "common/wire/records.pb.h"
#include "search/space.h"

namespace tunefarm {

// Chooses the imported configurations that a search at `sizes` tries first. Each file offers the one of its
// nearest size, if that is a valid point of `space`; a parameter that it lacks takes the baseline's value.
// Files of nearer sizes and of the device's own model come first, and only a few are taken.
std::vector<Point> choose_starting_points(const std::vector<wire::StartingPoints>& files,
                                          const Descriptor& device, const Sizes& sizes, const Space& space,
                                          const Point& baseline);

}  // namespace tunefarm
