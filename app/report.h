#pragma once

#include <functional>
#include <optional>
#include <string>

#include "app/reporter.h"
#include "app/store_options.h"
#include "app/stored_campaigns.h"

namespace tunefarm::app {

struct ReportOptions {
  std::string campaign;
  std::optional<std::string> output;
  StoreOptions store;
};

struct CampaignReport {
  std::string campaign;
  std::string problem;
  std::string file;  // where it belongs
  std::string page;
};

// Returns a campaign's page as HTML. It reads from the store as much as the page needs.
using PageRenderer = std::function<std::string(StoreReader&, const StoredCampaign&)>;

// Finds the campaign, and renders its page. It writes nothing.
CampaignReport report_on_campaign(const ReportOptions& options, const Reporter& reporter,
                                  const PageRenderer& render);

}  // namespace tunefarm::app
