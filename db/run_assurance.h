#pragma once

#include "db/run_log.h"
#include "problem/problem.h"

namespace tunefarm {

// Returns whether the winners of this problem on this device are sent to a sanitizer.
bool is_sent_to_sanitizer(const Problem& problem, const Descriptor& device);

// Returns what the winner of a run was checked against. The log must have standings, and `winner` is the
// configuration of the first. It reads the problem's input files, and throws InputError.
Assurance assurance_of(const Problem& problem, const Descriptor& device, const Sizes& sizes,
                       const RunLog& log, const Config& winner);

}  // namespace tunefarm
