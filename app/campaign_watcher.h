#pragma once

#include <cmath>
#include <optional>
#include <set>
#include <string>

#include "app/client.h"

namespace tunefarm::app {

// Submits a campaign to the fleet and follows its progress. It submits again if a new coordinator asks for
// it.
class CampaignWatcher {
 public:
  CampaignWatcher(Client& client, const wire::ToCoordinator::Submit& order);

  [[nodiscard]] const wire::Progress& progress() const { return progress_; }

  // Pauses, with exponential backoff, and then fetches the campaign's progress.
  void look_again(double patience_s);
  // Returns whether there is nothing left to wait for. The device classes that were present at the start are
  // awaited even when they have no workers; later ones only while they have some.
  [[nodiscard]] bool is_over() const;
  // Says why the campaign is blocked, once for each reason that lasts.
  void say_what_it_waits_for(const Reporter& reporter);

 private:
  void take(wire::Progress progress);

  Client& client_;
  wire::ToCoordinator submission_;
  wire::Progress progress_;
  std::set<std::string> awaited_;
  std::optional<std::string> said_;
  double waits_since_ = -INFINITY;  // so that the first reason to wait is logged at once
  double pause_s_ = 0.005;
};

}  // namespace tunefarm::app
