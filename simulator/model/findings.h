#pragma once

#include "common/trial.h"
#include "simulator/model/estimate.h"

namespace tunefarm::sim {

// The counters of a launch, its bottleneck, and in words what it loses time to.
Analysis analysis_of(const Gpu& gpu, const Code& code, const Estimate& estimate);

}  // namespace tunefarm::sim
