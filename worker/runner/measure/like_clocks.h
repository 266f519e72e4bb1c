#pragma once

#include <vector>

#include "common/trial.h"

namespace tunefarm {

// One racer's samples, one for each round.
using RaceSamples = std::vector<Timing>;

// Returns the samples of racers that have run the same rounds, as they would have been at a steady clock: the
// median of the rounds'. A racer that keeps lowering the clock by its own hunger keeps that handicap. Samples
// that lack a clock, or that are ranked by another objective than time, are returned as they are.
std::vector<RaceSamples> at_like_clocks(std::vector<RaceSamples> racers);

}  // namespace tunefarm
