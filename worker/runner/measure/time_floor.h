#pragma once

#include <optional>

#include "common/assurance.h"
#include "common/descriptor.h"
#include "problem/problem.h"

namespace tunefarm {

// Returns a time that the device cannot beat for the `flops` and `bytes` that the problem declares at these
// sizes. There is none if the problem declares neither, or if too little is known of the device. A processor
// is taken to be this machine's.
std::optional<TimeFloor> time_floor(const Problem& problem, const Sizes& sizes, const Descriptor& device);

}  // namespace tunefarm
