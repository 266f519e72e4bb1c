#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "choice/catalog.h"
#include "db/store.h"

namespace tunefarm {

// A campaign as the store has it, whether or not it is running.
struct StoredCampaign {
  std::string id;
  std::string problem;
  std::vector<wire::Run> runs;  // its main runs, sorted by model and size
  int64_t asked_us = 0;         // when it was last submitted or resumed; for an old one, when it began
  int64_t started_at = 0;       // Unix time
};

// Returns all campaigns, the most recently requested first.
std::vector<StoredCampaign> stored_campaigns(StoreReader& store);
// Returns nothing for an unknown id.
std::optional<StoredCampaign> stored_campaign(StoreReader& store, const std::string& id);
// Returns a catalog with the campaign's problem and portfolios, and with what all campaigns have measured of
// its source. The campaign must have a run.
Catalog catalog_of(StoreReader& store, const StoredCampaign& campaign);
// Returns a number that changes whenever catalog_of() may have gained or lost a wrong result, or nothing
// while it can have none. The campaign must have a run.
std::optional<uint64_t> wrong_results_version(StoreReader& store, const StoredCampaign& campaign);
// Finds a campaign by its id or a prefix of it. A problem's name finds that problem's latest campaign; for
// a built-in problem, that is the latest on any back end. Throws InputError if the name is unknown or
// ambiguous.
StoredCampaign campaign_called(StoreReader& store, const std::string& name);

}  // namespace tunefarm
