#pragma once

#include <optional>
#include <string>

#include "db/store.h"

namespace tunefarm {

struct ProfileQuery {
  std::string name;
  // One of our own devices is matched by its class; a described one, by vendor, type, generation and model.
  Descriptor device;
  bool is_described = false;
  Sizes size_changes;                         // to the problem's main size
  std::optional<wire::CurrentSource> source;  // in place of the store's current one
};

// The profile of the problem's current source, or of a recording, for exactly this device and size, or
// failing that the best so far of an unfinished campaign. Throws std::runtime_error, saying what the store
// has instead, where there is none; InputError for a size that the problem lacks.
Profile exact_profile(StoreReader& store, const ProfileQuery& query);

}  // namespace tunefarm
