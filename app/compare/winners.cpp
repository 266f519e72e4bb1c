#include "app/compare/winners.h"

#include <fmt/format.h>

#include <set>

#include "app/listing.h"
#include "choice/freshness.h"
#include "choice/wrong_results.h"
#include "common/hardware/identity.h"
#include "db/run_report.h"

namespace tunefarm {
namespace {

// Fills `winner.shipped` with the winner, and with the portfolio variants and pins that apply to its device
// and size and are not known to be wrong.
void list_shipped(Winner& winner) {
  if (!winner.timing) return;
  const Catalog& catalog = *winner.catalog;
  const WrongResults wrong(catalog, winner.device);
  const auto add = [&](const Config& config) {
    const auto is_it = [&](const Config& known) { return config_key(known) == config_key(config); };
    if (std::ranges::none_of(winner.shipped, is_it)) winner.shipped.push_back(config);
  };
  add(winner.config);
  for (const Portfolio& portfolio : catalog.portfolios) {
    const auto tuned = std::ranges::find(portfolio.sizes, winner.sizes, &Portfolio::TunedSize::sizes);
    if (tuned == portfolio.sizes.end() || portfolio.source_hash != catalog.source_hash ||
        portfolio.device.device_class() != winner.device.device_class()) {
      continue;
    }
    for (size_t variant = 0; variant < portfolio.variants.size(); ++variant) {
      if (tuned->times_ms[variant] && wrong.find(portfolio.variants[variant]) == nullptr)
        add(portfolio.variants[variant]);
    }
  }
  for (const auto& [pinned, all_sizes, is_timed] : catalog.pins) {
    const bool holds_here = (all_sizes || pinned.sizes == winner.sizes) &&
                            pinned.device.realm() == winner.device.realm() &&
                            may_be_same_model(pinned.device, winner.device);
    if (holds_here && wrong.find(pinned.config) == nullptr) add(pinned.config);
  }
}

}  // namespace

std::vector<Winner> winners_of(StoreReader& store, const StoredCampaign& campaign) {
  if (campaign.runs.empty()) throw InputError(fmt::format("campaign {} has not begun a search", campaign.id));
  const auto catalog = std::make_shared<const Catalog>(catalog_of(store, campaign));
  std::vector<Winner> winners;
  for (const wire::Run& run : campaign.runs) {
    RunReport report = read_stored_report(store, run);
    if (!report.finished)
      throw InputError(fmt::format("campaign {} has not finished on {}", campaign.id, report.device.label()));
    Winner& winner = winners.emplace_back(Winner{catalog, report.device, report.sizes});
    RunResult::drop_wrong(report.standings, WrongResults(*catalog, report.device));
    if (report.standings.empty()) continue;
    winner.config = report.standings[0].config;
    winner.timing = report.standings[0].timing;
    list_shipped(winner);
  }
  return winners;
}

std::vector<Winner> winners_of(Catalog catalog) {
  replace_wrong_winners(catalog);
  const auto shared = std::make_shared<const Catalog>(std::move(catalog));
  std::vector<Winner> winners;
  for (const auto& [profile, state, notes, retired_at, is_timed] : list_profiles(*shared, std::nullopt)) {
    if (state == Listed::State::kWinner && notes.empty())
      list_shipped(winners.emplace_back(
          Winner{shared, profile.device, profile.sizes, profile.config, profile.timing}));
  }

  // Where every variant failed there is no profile, so such places are found in the measurements.
  std::set<std::pair<std::string, Sizes>> places;
  for (const Winner& winner : winners) places.emplace(winner.device.model_key(), winner.sizes);
  for (const Measurements& measured : shared->measurements) {
    const bool all_failed =
        std::ranges::count(measured.entries, Status::kOk, &Measurements::Entry::status) == 0;
    if (all_failed && source_changes(*shared, measured).empty() &&
        places.emplace(measured.device.model_key(), measured.sizes).second)
      winners.push_back({shared, measured.device, measured.sizes});
  }
  return winners;
}

}  // namespace tunefarm
