#include "app/lab.h"

#include <algorithm>
#include <cmath>
#include <thread>

#include "app/client.h"
#include "app/progress.h"
#include "app/store_access.h"

namespace tunefarm::app {

void report_status(const CampaignOptions& options, const Reporter& reporter,
                   const std::function<void(const LabStatus&)>& show) {
  constexpr double kPatienceSeconds = 8;
  Client client(find_coordinator(options.store, wire::Member::SUBMITTER, reporter), reporter);
  wire::ToCoordinator request;
  request.mutable_status()->set_campaign(options.campaign.value_or(""));

  for (bool is_first = true;; is_first = false) {
    wire::FromCoordinator::Status status =
        client.ask(request, is_first ? kPatienceSeconds : INFINITY).status();
    std::sort(status.mutable_workers()->begin(), status.mutable_workers()->end(),
              [](const wire::WorkerStatus& a, const wire::WorkerStatus& b) { return a.name() < b.name(); });
    const bool is_last = !options.watch || (options.campaign && has_ended(status.campaigns().at(0)));
    show({status, client.address(), is_last});
    if (is_last) return;

    // From here on the campaign is asked for by its id, as a name could come to mean another.
    if (options.campaign) request.mutable_status()->set_campaign(status.campaigns(0).campaign());
    std::this_thread::sleep_for(std::chrono::seconds(1));
  }
}

wire::Progress control_campaign(const CampaignOptions& options, wire::ToCoordinator::Control::Action action,
                                const Reporter& reporter) {
  wire::ToCoordinator request;
  request.mutable_control()->set_action(action);
  request.mutable_control()->set_campaign(options.campaign.value_or(""));
  return Client(find_coordinator(options.store, wire::Member::SUBMITTER, reporter), reporter)
      .ask(request)
      .progress();
}

}  // namespace tunefarm::app
