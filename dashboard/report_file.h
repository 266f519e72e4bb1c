#pragma once

#include "views/campaigns.h"

namespace tunefarm::dashboard {

// The campaign's page as one HTML file, with its data in it.
std::string report_file_of(StoreReader& store, const StoredCampaign& campaign);

}  // namespace tunefarm::dashboard
