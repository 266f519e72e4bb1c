#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "coordinator/cross_table.h"
#include "coordinator/exclusions.h"

namespace tunefarm {

// How a campaign over several sizes makes a portfolio of its winners.
struct PortfolioOptions {
  size_t max_variants;
  std::vector<double> calls;  // at each of the problem's sizes; none where all count alike
};

// What a campaign was asked to do.
struct CampaignOptions {
  SearchOptions search;
  bool fresh;       // it takes no results from the store
  bool warm_start;  // its searches learn from other runs
  bool recheck;     // it times the stored leaders first, and searches only where they have moved
  std::optional<PortfolioOptions> portfolio;  // unless each size is to be tuned on its own
};

// What the pipelines of a campaign share. It must outlive them.
struct CampaignContext {
  const std::string& id;
  const CampaignOptions& options;
  const Problem& problem;
  Context& context;
  const WorkerPool& workers;
  std::function<std::vector<BudgetLimits>()> budgets;  // of one run
};

// What the sizes of a pipeline share. It must outlive them.
struct PipelineContext {
  const CampaignContext& campaign;
  Descriptor device;
  std::string device_class;
  Exclusions excluded;                    // from the finals of the runs that are made from now on
  std::optional<CrossTable> cross_table;  // during the reviews, if they make a portfolio

  // Returns how many of its programs the workers can compile at once, ahead of their trials.
  [[nodiscard]] size_t compilers() const {
    return is_compiled_ahead() ? campaign.workers.capacity(device_class).compilers : 0;
  }
  [[nodiscard]] bool is_compiled_ahead() const {
    return device.is_replay() || campaign.problem.is_compiled_ahead();
  }
  [[nodiscard]] bool makes_portfolio() const {
    return campaign.problem.sizes.size() > 1 && campaign.options.portfolio && !device.is_replay() &&
           campaign.problem.ranks_by_time();
  }
};

}  // namespace tunefarm
