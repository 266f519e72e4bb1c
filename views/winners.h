#pragma once

#include "views/campaigns.h"
#include "views/comparison.h"

// The sides of a comparison.
namespace tunefarm {

// Throws InputError where one of its searches is unfinished.
std::vector<Winner> winners_of(StoreReader& store, const StoredCampaign& campaign);
// Those of its current source, and of each model's newest driver.
std::vector<Winner> winners_of(Catalog catalog);

}  // namespace tunefarm
