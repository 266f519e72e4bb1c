#pragma once

#include "app/stored_campaigns.h"
#include "dashboard/digest.h"

// Computes the data of a run's charts. The size of each result is bounded, however many trials the run has.
namespace tunefarm::dashboard {

// Returns the part of a run's id that follows its campaign's id.
std::string short_id_of(const wire::Run& run);
// Returns a campaign's id, problem, start and runs. Its state is left out, as only a coordinator knows that.
Json heading_of(const StoredCampaign& campaign);

// Returns a run's counts, finalists and chart data. `known` serves to drop finalists that have proved wrong:
// it is the campaign's catalog, or an empty one if that has no wrong result.
Json summary_of(const Digest& digest, const Catalog& known);
// Returns the same with `checked`, which the winner's stored profile tells.
Json checked_summary_of(const Digest& digest, const Catalog& known, StoreReader& store);

struct HeatAxis {
  const Digest::Parameter& parameter;
  size_t group = 1;  // this many adjacent values share a cell, which the first of them names
};
// Returns the best score and the number of trials for each pair of values that was tried. If there are too
// many pairs, those with the best scores are kept.
Json heat_map_of(const Digest& digest, const HeatAxis& x, const HeatAxis& y);

}  // namespace tunefarm::dashboard
