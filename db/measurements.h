#pragma once

#include <string>
#include <vector>

#include "choice/catalog.h"
#include "db/store.h"

namespace tunefarm {

// Merges these runs' logs into one result per configuration, for each source, device class and size. The
// newest result wins, except that a time from a race is preferred to one from a trial, and only a later check
// undoes a wrong result or a failure at a derived size. Nothing undoes a hazard.
std::vector<Measurements> read_measurements(StoreReader& store, std::vector<wire::Run> runs);

// Removes the entries on which no answer can be based. It keeps each configuration that, on some device, was
// checked, was wrong, was the first trial or was the first to pass. It also keeps every failure that does not
// come from a recording.
void keep_checked(std::vector<Measurements>& all);

// Adds the measurements to `batch` as a run that belongs to no campaign, from which read_measurements() can
// read them back. Returns the run's id, which depends only on its contents. There must be at least one entry.
std::string add_measurements(Batch& batch, const std::string& name, const Measurements& measurements);

}  // namespace tunefarm
