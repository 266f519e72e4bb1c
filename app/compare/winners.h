#pragma once

#include <vector>

#include "app/compare/comparison.h"
#include "app/stored_campaigns.h"

// Builds one side of a comparison from a campaign or a catalog.
namespace tunefarm {

// Returns a winner for each main run of the campaign. Throws InputError if it has none, or one is unfinished.
std::vector<Winner> winners_of(StoreReader& store, const StoredCampaign& campaign);
// Returns the winners of the catalog's current source with each model's newest driver. Where every variant
// failed, the winner has no timing.
std::vector<Winner> winners_of(Catalog catalog);

}  // namespace tunefarm
