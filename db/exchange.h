#pragma once

#include <optional>
#include <string>
#include <vector>

#include "db/redis_store.h"
#include "problem/recording/recording.h"

// Imports trials into the store and exports them from it.
namespace tunefarm {

// Stores a recording as trials measured on the device of `header`. The fastest of all trials imported for
// that device and size becomes the profile, which is returned; nothing is returned if none passed. Importing
// a file again changes nothing.
std::optional<Profile> import_trials(RedisStore& store, const RecordingFile& file,
                                     const Recording::Header& header);

// Selects trials of the problem `name`. Any other member that is absent matches everything.
struct TrialQuery {
  std::string name;
  std::optional<std::string> campaign;
  std::optional<std::string> device_class;
  std::optional<std::string> model;
  std::optional<std::string> backend;
  Sizes sizes;
};

// Returns one recording for each matching device class and size, from the source that was tuned there last.
// Throws std::runtime_error if no trials match.
std::vector<Recording> select_trials(StoreReader& store, const TrialQuery& query);

}  // namespace tunefarm
