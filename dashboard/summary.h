#pragma once

#include "dashboard/digest.h"
#include "views/campaigns.h"

// What the charts show of a run. The size of each answer does not grow with its trials.
namespace tunefarm::dashboard {

// The part of a run's id that follows its campaign's.
std::string short_id_of(const wire::Run& run);
// Without its state, which only a coordinator knows.
Json heading_of(const StoredCampaign& campaign);

// `known` is the campaign's catalog, or an empty one where that has no wrong result.
Json summary_of(const Digest& digest, const Catalog& known);

struct HeatAxis {
  const Digest::Parameter& parameter;
  size_t group = 1;  // so many neighbouring values count as the first of them
};
// The best score, and the number of trials, for each pair of values that was tried.
Json heat_map_of(const Digest& digest, const HeatAxis& x, const HeatAxis& y);

}  // namespace tunefarm::dashboard
