#pragma once

#include <vector>

#include "coordinator/run/job.h"
#include "coordinator/run/setup.h"
#include "db/run_log.h"

namespace tunefarm {

// Returns the places of the racers whose trials' times a race has shown to be false. A race is timed on fresh
// inputs and a trial is not, so a variant that remembers its result is fast only in its trial. A time that
// has been corrected is not corrected again, so the finals end.
std::vector<size_t> places_to_correct(const RunSetup& setup, const RunLog& results, const Job& race,
                                      const JobResult& result);

}  // namespace tunefarm
