#include <fmt/core.h>

#include "cli/commands.h"
#include "common/text.h"
#include "coordinator/client.h"
#include "views/json.h"
#include "views/lab_view.h"

namespace tunefarm::cli {

int run_control(const CampaignFlags& flags, wire::ToCoordinator::Control::Action action) {
  wire::ToCoordinator request;
  request.mutable_control()->set_action(action);
  request.mutable_control()->set_campaign(flags.campaign);
  const wire::Progress campaign =
      Client(find_coordinator(flags.store, wire::Member::SUBMITTER)).ask(request).progress();
  if (flags.json) {
    print_json(campaign_json(campaign));
  } else {
    fmt::print("campaign {}: {}, {}\n", campaign.campaign(), printable(campaign.name()),
               state_name(campaign));
  }
  return 0;
}

}  // namespace tunefarm::cli
