#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "db/store.h"
#include "problem/recording/recording.h"

namespace tunefarm {

// The runs of a problem whose trials can stand side by side: one source, set of parameters, device class and
// size.
struct Dataset {
  Descriptor device;
  Sizes sizes;
  std::string source_hash;      // empty for what was imported or replayed
  std::vector<wire::Run> runs;  // oldest first
};

// What orders runs from the oldest to the newest.
inline std::pair<int64_t, std::string> start_of(const wire::Run& run) { return {run.started_us(), run.id()}; }

// The one with the newest run comes first.
std::vector<Dataset> datasets_of(std::vector<wire::Run> runs);

// The trials in these runs' logs, after corrections; of one configuration, the latest. A run with a
// `frozen_length` is read only so far.
Recording read_trials(StoreReader& store, const std::string& name, const std::vector<wire::Run>& runs);

}  // namespace tunefarm
