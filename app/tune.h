#pragma once

#include <filesystem>

#include "app/campaign_results.h"
#include "app/progress.h"
#include "app/tune_options.h"

namespace tunefarm::app {

// Runs a campaign on this machine's devices, with a coordinator and workers of its own, and returns its
// results. Throws InputError for bad options or a bad problem, and Interrupted on a stop signal.
CampaignResults tune(const TuneOptions& options, const Reporter& reporter, const ProgressListener& listener);

// Writes an HLO module with the winner's layouts. The campaign must have succeeded.
void write_tuned_module(const CampaignResults& results, const std::filesystem::path& path);

}  // namespace tunefarm::app
