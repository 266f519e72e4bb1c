#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "db/store.h"
#include "problem/recording/recording.h"

namespace tunefarm {

// The runs of a problem whose trials are comparable: they share a source, a set of parameters, a device class
// and a size.
struct Dataset {
  Descriptor device;
  Sizes sizes;
  SourceHash source_hash;       // none for what was imported or replayed
  std::vector<wire::Run> runs;  // oldest first
};

// Returns the sort key that orders runs from the oldest to the newest.
inline std::pair<int64_t, std::string> start_of(const wire::Run& run) { return {run.started_us(), run.id()}; }

// Groups runs into datasets. The dataset with the newest run comes first.
std::vector<Dataset> datasets_of(std::vector<wire::Run> runs);

// Returns the trials in these runs' logs, after corrections. Of several trials of one configuration, the
// latest is kept. A run with a `frozen_length` is read only that far. `runs` must be non-empty and oldest
// first.
Recording read_trials(StoreReader& store, const std::string& name, const std::vector<wire::Run>& runs);

}  // namespace tunefarm
