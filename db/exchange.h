#pragma once

#include <optional>
#include <string>
#include <vector>

#include "db/redis_store.h"
#include "problem/recording/recording.h"

// Trials into and out of the store.
namespace tunefarm {

// Stores a recording, under `header`, as real trials of its device, and the fastest of all that were imported
// for that device and size as its profile, which is returned. Importing a file again changes nothing.
std::optional<Profile> import_trials(RedisStore& store, const RecordingFile& file,
                                     const Recording::Header& header);

// Empty members select everything.
struct TrialQuery {
  std::string name;
  std::string campaign;
  std::string device_class;
  std::string model;
  std::string backend;
  Sizes sizes;
};

// One recording for each device class and size, of the source that was tuned there last. Throws
// std::runtime_error where there is none.
std::vector<Recording> select_trials(StoreReader& store, const TrialQuery& query);

}  // namespace tunefarm
