#pragma once

#include <string>
#include <vector>

#include "choice/catalog.h"
#include "db/store.h"

namespace tunefarm {

// A campaign as the store has it, whether it runs or not.
struct StoredCampaign {
  std::string id;
  std::string problem;
  std::vector<wire::Run> runs;  // its main runs, by model and size
  int64_t asked_us = 0;         // when it was last submitted or carried on; for an old one, when it began
  int64_t started_at = 0;       // Unix time
};

// The one that was asked for last comes first.
std::vector<StoredCampaign> stored_campaigns(StoreReader& store);
// Nothing for an unknown id.
std::optional<StoredCampaign> stored_campaign(StoreReader& store, const std::string& id);
// The campaign's problem and portfolios, with what all campaigns have measured of its source. It must have a
// run.
Catalog catalog_of(StoreReader& store, const StoredCampaign& campaign);
// It changes whenever that catalog may have gained or lost a wrong result, and is 0 while it can have none.
uint64_t wrong_results_version(StoreReader& store, const StoredCampaign& campaign);
// By its id or the beginning of that, or by its problem's name for its latest. Throws InputError.
StoredCampaign campaign_called(StoreReader& store, const std::string& name);

}  // namespace tunefarm
