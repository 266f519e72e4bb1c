#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "app/campaign_results.h"
#include "common/json_value.h"

namespace tunefarm {

std::string results_text(const app::CampaignResults& results);
Json results_json(const app::CampaignResults& results);

// A line for the log, which accompanies a result.
struct Remark {
  enum class Level : uint8_t { kInfo, kWarning, kError };

  Level level;
  std::string text;
};

// Returns the runs' notes, warnings about the conditions of their timing, and why a run has no winner.
std::vector<Remark> results_remarks(const app::CampaignResults& results);

}  // namespace tunefarm
