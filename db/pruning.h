#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "db/redis_address.h"

// Removing old campaigns, so that no answer changes.
namespace tunefarm {

// A campaign goes if all that is given holds for it, and it is not open.
struct PruneOptions {
  std::optional<int64_t> idle_since;   // Unix time
  std::vector<std::string> campaigns;  // ids or their beginnings
  std::set<std::string> open;          // beside open orders: what only the active coordinator knows of
  bool is_dry_run = false;
};

struct Pruned {
  struct Campaign {
    std::string id;
    std::string name;
    int64_t last_active = 0;  // Unix time; 0 where it never began
    size_t runs = 0;
    size_t log_entries = 0;
  };
  std::vector<Campaign> campaigns;   // oldest first
  std::vector<Campaign> still_open;  // that would have gone otherwise
  size_t outcomes = 0;
  size_t problems = 0;
  size_t files = 0;
  size_t kept_entries = 0;  // of logs: in summaries, and as warm starts of the campaigns that stay
};

// The campaigns go together or not at all, and an active coordinator then reads the store anew. Nothing where
// the store changed meanwhile, in a way that bears on them. Throws InputError for a campaign that is unknown.
std::optional<Pruned> prune_store(const RedisAddress& store, const PruneOptions& options);

}  // namespace tunefarm
