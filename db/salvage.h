#pragma once

#include <string>
#include <vector>

#include "db/redis_address.h"

namespace tunefarm {

// What is left of a store after salvage_store(), and what was lost.
struct Salvage {
  size_t problems = 0;
  size_t campaigns = 0;
  size_t profiles = 0;
  std::vector<std::string> changed_files;  // a sentence for each stored file that does not match its hash
  std::vector<std::string> losses;         // a sentence for each record that had to go
};

// Makes a store consistent after parts of it were lost: removes the records that depend on those parts, and
// makes orphaned profiles reachable again. Returns what is left. Nobody else may be using the store.
Salvage salvage_store(const RedisAddress& address);

}  // namespace tunefarm
