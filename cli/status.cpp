#include <fmt/core.h>
#include <unistd.h>

#include <cmath>
#include <thread>

#include "cli/commands.h"
#include "coordinator/client.h"
#include "views/json.h"
#include "views/lab_view.h"

namespace tunefarm::cli {

int run_status(const CampaignFlags& flags) {
  constexpr double kPatienceSeconds = 8;
  Client client(find_coordinator(flags.store, wire::Member::SUBMITTER));
  wire::ToCoordinator request;
  request.mutable_status()->set_campaign(flags.campaign);
  for (bool is_first = true;; is_first = false) {
    wire::FromCoordinator::Status status =
        client.ask(request, is_first ? kPatienceSeconds : INFINITY).status();
    std::sort(status.mutable_workers()->begin(), status.mutable_workers()->end(),
              [](const wire::WorkerStatus& a, const wire::WorkerStatus& b) { return a.name() < b.name(); });
    if (flags.json) {
      fmt::print("{}\n", dump(status_json(status, client.address()), flags.watch ? -1 : 2));
    } else {
      const char* separator = isatty(STDOUT_FILENO) != 0 ? "\033[H\033[2J" : "\n";
      fmt::print("{}{}", flags.watch ? separator : "", status_text(status, client.address()));
    }
    if (!flags.watch || (!flags.campaign.empty() && has_ended(status.campaigns().at(0)))) return 0;
    if (!flags.campaign.empty()) request.mutable_status()->set_campaign(status.campaigns(0).campaign());
    if (std::fflush(stdout) != 0) throw_errno("cannot write the status");
    std::this_thread::sleep_for(std::chrono::seconds(1));
  }
}

}  // namespace tunefarm::cli
