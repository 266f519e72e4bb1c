#pragma once

#include <optional>
#include <string>
#include <vector>

#include "app/reporter.h"
#include "app/store_options.h"
#include "db/pruning.h"

namespace tunefarm::app {

struct PruneCommandOptions {
  std::optional<std::string> older_than;
  std::vector<std::string> campaigns;
  bool dry_run = false;
  StoreOptions store;
};

struct PruneResult {
  Pruned pruned;
  bool is_dry_run;
  bool kept_named_campaign;  // a campaign that the options name stays, because it is open
};

// Removes the campaigns that meet every given condition, and what only they need. It tries again if the store
// changes meanwhile.
PruneResult prune(const PruneCommandOptions& options, const Reporter& reporter);

}  // namespace tunefarm::app
