#pragma once

#include <functional>
#include <optional>
#include <string>

#include "app/reporter.h"
#include "app/store_options.h"
#include "common/wire/messages.pb.h"

namespace tunefarm::app {

// The options of `status`, `pause`, `resume` and `cancel`.
struct CampaignOptions {
  std::optional<std::string> campaign;
  bool watch = false;
  StoreOptions store;
};

struct LabStatus {
  wire::FromCoordinator::Status status;  // its workers are sorted by name
  std::string coordinator;
  bool is_last;  // no further status will follow
};

// Gives `show` the lab's status. With `watch`, it does so each second until the named campaign has ended.
void report_status(const CampaignOptions& options, const Reporter& reporter,
                   const std::function<void(const LabStatus&)>& show);

// Pauses, resumes or cancels a campaign, and returns its progress.
wire::Progress control_campaign(const CampaignOptions& options, wire::ToCoordinator::Control::Action action,
                                const Reporter& reporter);

}  // namespace tunefarm::app
