#pragma once

#include <string>
#include <vector>

#include "choice/catalog.h"
#include "db/store.h"

namespace tunefarm {

// What these runs' logs add up to, for each source, device class and size. Of a configuration the newest
// result holds, and a time from a race before one from a trial.
std::vector<Measurements> read_measurements(StoreReader& store, std::vector<wire::Run> runs);

// Leaves only what an answer can rest on: the configurations that were checked or wrong on some device, or
// were a first trial or the first to pass; and every failure but a recording's.
void keep_checked(std::vector<Measurements>& all);

// Writes them as a run that belongs to no campaign, from which read_measurements() gives them back. Its id,
// which is returned, depends only on what it holds.
std::string add_measurements(Batch& batch, const std::string& name, const Measurements& measurements);

}  // namespace tunefarm
