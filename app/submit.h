#pragma once

#include <optional>
#include <string>
#include <vector>

#include "app/campaign_results.h"
#include "app/progress.h"
#include "app/tune_options.h"

namespace tunefarm::app {

struct SubmitOptions {
  TuneOptions tune;
  std::vector<std::string> vendors;
  std::vector<std::string> types;
  std::vector<std::string> generations;
  std::vector<std::string> models;
  std::optional<int> priority;
  bool wait = false;
  bool follow = false;
  std::optional<std::string> deadline;
};

struct Submitted {
  wire::Progress progress;
  std::optional<CampaignResults> results;  // present if the command waited for them
  bool has_passed_deadline = false;

  [[nodiscard]] bool is_cancelled() const { return progress.state() == wire::Progress::CANCELLED; }
};

// Submits a campaign to a lab's coordinator, and waits for its results if the options ask for that. Throws
// InputError for bad options or a bad problem, and Interrupted on a stop signal.
Submitted submit(const SubmitOptions& options, const Reporter& reporter, const ProgressListener& listener);

}  // namespace tunefarm::app
