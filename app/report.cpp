#include "app/report.h"

#include "app/store_access.h"

namespace tunefarm::app {

CampaignReport report_on_campaign(const ReportOptions& options, const Reporter& reporter,
                                  const PageRenderer& render) {
  const ReadAccess access(options.store, reporter);
  const StoredCampaign campaign = campaign_called(access.store(), options.campaign);
  return {campaign.id, campaign.problem, options.output.value_or("campaign-" + campaign.id + ".html"),
          render(access.store(), campaign)};
}

}  // namespace tunefarm::app
