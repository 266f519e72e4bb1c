#pragma once

#include "app/stored_campaigns.h"

namespace tunefarm::dashboard {

// Returns the campaign's page as a self-contained HTML file, with its data embedded.
std::string report_file_of(StoreReader& store, const StoredCampaign& campaign);

}  // namespace tunefarm::dashboard
