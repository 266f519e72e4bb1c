#include "views/comparison.h"

#include <fmt/core.h>

#include <array>

#include "common/hardware/identity.h"
#include "coordinator/report.h"
#include "views/json.h"
#include "views/listing.h"
#include "views/table.h"

namespace tunefarm {
namespace {

using Verdict = Change::Verdict;

const char* verdict_name(Verdict verdict) {
  constexpr std::array kVerdictNames{"same",   "faster",      "slower",    "broken",
                                     "mended", "only_before", "only_after"};
  return kVerdictNames.at(static_cast<size_t>(verdict));
}

Change judge_change(const Winner& before, const Winner& after, double threshold) {
  Change change{before, after};
  if (!before.timing || !after.timing) {
    change.verdict = before.timing ? Verdict::kBroken : after.timing ? Verdict::kMended : Verdict::kSame;
    return change;
  }
  const Timing& was = *before.timing;
  const Timing& is = *after.timing;
  if ((was.cost > 0) != (is.cost > 0))
    throw InputError(
        fmt::format("'{}' and '{}' were tuned for different objectives", before.problem, after.problem));
  const double ratio = change.ratio.emplace(is.score() / was.score());
  const bool has_no_interval = is.cost > 0;
  if (ratio > 1 + threshold && (has_no_interval || is.low_ms > was.high_ms))
    change.verdict = Verdict::kSlower;
  if (1 / ratio > 1 + threshold && (has_no_interval || is.high_ms < was.low_ms))
    change.verdict = Verdict::kFaster;
  return change;
}

bool is_of_one_problem(const std::vector<Winner>& winners) {
  return std::ranges::all_of(winners, [&](const Winner& each) { return each.problem == winners[0].problem; });
}

}  // namespace

std::vector<Winner> winners_of(StoreReader& store, const StoredCampaign& campaign) {
  if (campaign.runs.empty()) throw InputError(fmt::format("campaign {} has not begun a search", campaign.id));
  std::vector<Winner> winners;
  for (const wire::Run& run : campaign.runs) {
    const RunReport report = read_stored_report(store, run);
    if (!report.finished && (!report.standings.empty() || report.trials.empty()))
      throw InputError(fmt::format("campaign {} has not finished on {}", campaign.id, report.device.label()));
    Winner& winner = winners.emplace_back(Winner{campaign.problem, report.device, report.sizes});
    if (report.standings.empty()) continue;
    winner.config = report.standings[0].config;
    winner.timing = report.standings[0].timing;
  }
  return winners;
}

std::vector<Winner> winners_of(const std::vector<Catalog>& catalogs) {
  std::vector<Winner> winners;
  for (const Catalog& catalog : catalogs) {
    for (const auto& [profile, state, notes] : list_profiles(catalog, std::nullopt)) {
      if (state == "winner" && notes.empty())
        winners.push_back({catalog.name, profile.device, profile.sizes, profile.config, profile.timing});
    }
  }
  return winners;
}

std::vector<Change> compare(const std::vector<Winner>& before, const std::vector<Winner>& after,
                            double threshold) {
  const bool heeds_names = !is_of_one_problem(before) || !is_of_one_problem(after);
  const auto key_of = [&](const Winner& winner) {
    return std::tuple(heeds_names ? winner.problem : "", winner.sizes, winner.device.model_key(),
                      winner.device.realm());
  };
  std::multimap<std::invoke_result_t<decltype(key_of), Winner>, const Winner*> unpaired;
  for (const Winner& winner : after) unpaired.emplace(key_of(winner), &winner);
  std::vector<Change> changes;
  for (const Winner& winner : before) {
    const auto [first, end] = unpaired.equal_range(key_of(winner));
    const auto unlikeness = [&](const auto& entry) {
      const Descriptor& other = entry.second->device;
      return std::tuple(!may_be_same_model(winner.device, other), other.backend != winner.device.backend,
                        other.device_class() != winner.device.device_class());
    };
    const auto match = std::ranges::min_element(first, end, {}, unlikeness);
    if (match == end || std::get<0>(unlikeness(*match))) {
      changes.push_back({winner, std::nullopt, Verdict::kOnlyBefore});
    } else {
      changes.push_back(judge_change(winner, *match->second, threshold));
      unpaired.erase(match);
    }
  }
  for (const auto& entry : unpaired) changes.push_back({std::nullopt, *entry.second, Verdict::kOnlyAfter});
  return changes;
}

Json json_of(const std::vector<Change>& changes) {
  const auto side = [](const std::optional<Winner>& winner) {
    return winner && winner->timing ? json_of(winner->config, *winner->timing, {}, {}) : Json();
  };
  Json all = Json::array();
  for (const Change& change : changes) {
    all.push_back({{"problem", change.either().problem},
                   {"device", json_of(change.either().device)},
                   {"size", json_of(change.either().sizes)},
                   {"verdict", verdict_name(change.verdict)},
                   {"ratio", or_null(change.ratio)},
                   {"before", side(change.before)},
                   {"after", side(change.after)}});
  }
  return all;
}

std::string changes_table(const std::vector<Change>& changes) {
  const auto side = [](const std::optional<Winner>& winner) -> std::string {
    if (!winner) return "";
    if (!winner->timing) return "every variant failed";
    return fmt::format("{} ({})", to_string(*winner->timing), format_interval(*winner->timing));
  };
  std::vector<Row> rows{{"problem", "device", "size", "before", "after", "change", "verdict", "new winner"}};
  for (const Change& change : changes) {
    const bool has_new_winner =
        change.ratio && config_key(change.before->config) != config_key(change.after->config);
    rows.push_back({change.either().problem, change.either().device.label(), to_string(change.either().sizes),
                    side(change.before), side(change.after),
                    change.ratio ? fmt::format("{:+.1f}%", 100 * (*change.ratio - 1)) : "",
                    verdict_name(change.verdict), has_new_winner ? in_brief(change.after->config) : ""});
  }
  return format_table(rows);
}

}  // namespace tunefarm
