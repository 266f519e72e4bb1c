#pragma once

#include "common/trial.h"
#include "simulator/model/estimate.h"

namespace tunefarm::sim {

// Returns the counters of a launch, its bottleneck, and sentences on where it loses time, costliest first.
Analysis analysis_of(const Gpu& gpu, const Code& code, const Estimate& estimate);

}  // namespace tunefarm::sim
