#pragma once

#include <string>
#include <vector>

#include "db/redis_address.h"

namespace tunefarm {

struct Salvage {
  size_t problems = 0;
  size_t campaigns = 0;
  size_t profiles = 0;
  std::vector<std::string> changed_files;  // a sentence for each stored file that does not have its hash
  std::vector<std::string> losses;         // a sentence for each record that had to go
};

// For a store of which parts are missing: removes the records that cannot stand without those, and brings
// back profiles that nothing would name any more. Returns what is left. Nobody else may be using the store.
Salvage salvage_store(const RedisAddress& address);

}  // namespace tunefarm
