#pragma once

#include <string>
#include <vector>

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
// By its id or the beginning of that, or by its problem's name for its latest. Throws InputError.
StoredCampaign campaign_called(StoreReader& store, const std::string& name);

}  // namespace tunefarm
