#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "app/store_options.h"
#include "db/salvage.h"

namespace tunefarm::app {

// What a repair of a data folder's store has done.
struct Repair {
  std::vector<std::string> damage;
  std::optional<std::filesystem::path> evidence;  // where the damaged files are kept, if there were any
  std::optional<Salvage> salvage;                 // absent if everything was kept
};

// Keeps all that is sound of a data folder's store.
Repair repair_private_store(const std::filesystem::path& data_dir);
// Does the same for the store that the options name. Throws InputError if that is not a private store.
Repair repair_store(const StoreOptions& options);

}  // namespace tunefarm::app
