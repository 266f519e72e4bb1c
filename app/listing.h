#pragma once

#include <optional>
#include <string>
#include <vector>

#include "choice/catalog.h"

namespace tunefarm {

// A profile or a pin, as `profiles` and its CSV show it.
struct Listed {
  enum class State : uint8_t { kWinner, kUnfinished, kPinned, kPinnedForAllSizes, kRetired };

  Profile profile;
  State state = State::kWinner;
  std::vector<std::string> notes;     // how it is stale, or why it was retired
  std::optional<int64_t> retired_at;  // in Unix time
};

// Returns the catalog's pins and profiles, sorted by vendor, model and size, with notes on what makes each
// stale. A profile's driver is compared with that of `here` if given, and otherwise with that of the newest
// profile of the same model and back end.
std::vector<Listed> list_profiles(const Catalog& catalog, const std::optional<Descriptor>& here);

}  // namespace tunefarm
