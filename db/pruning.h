#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "db/redis_address.h"

// Removes old campaigns from the store without changing any answer.
namespace tunefarm {

// A campaign is removed if it meets every condition that is given, and is not open.
struct PruneOptions {
  std::optional<int64_t> idle_since;   // Unix time
  std::vector<std::string> campaigns;  // ids or prefixes of ids
  std::set<std::string> open;          // open campaigns that only the active coordinator knows of
  bool is_dry_run = false;
};

// What was removed, or would be in a dry run.
struct Pruned {
  struct Campaign {
    std::string id;
    std::string name;
    std::optional<int64_t> last_active;  // in Unix time; none where it never began
    size_t runs = 0;
    size_t log_entries = 0;
  };
  std::vector<Campaign> campaigns;   // oldest first
  std::vector<Campaign> still_open;  // selected, but kept because they are open
  size_t outcomes = 0;
  size_t problems = 0;
  size_t files = 0;
  size_t kept_entries = 0;  // log entries kept in summaries, or as warm starts of remaining campaigns
};

// Removes the selected campaigns atomically; an active coordinator then reloads the store. Returns nothing,
// with nothing removed, if a concurrent write conflicts. Throws InputError for an unknown or ambiguous
// campaign.
std::optional<Pruned> prune_store(const RedisAddress& store, const PruneOptions& options);

}  // namespace tunefarm
