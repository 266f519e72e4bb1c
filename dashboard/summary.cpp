#include "dashboard/summary.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "common/wire/convert.h"
#include "db/catalogs.h"
#include "views/assurance.h"
#include "views/cut_short.h"
#include "views/trial_json.h"

namespace tunefarm::dashboard {
namespace {

// Returns the best-so-far curve: a point [x, score] at each improvement, and one at `end`. A long curve is
// thinned out.
Json progress_of(const Digest& digest, const std::function<double(size_t)>& x_of, double end) {
  constexpr size_t kMaxPoints = 300;
  std::vector<std::pair<double, double>> records;  // the latest improvement first
  for (const uint32_t trial : digest.ranking()) {
    if (records.empty() || x_of(trial) < records.back().first)
      records.emplace_back(x_of(trial), digest.run_log().score(trial));
  }
  Json points = Json::array();
  const size_t stride = records.size() / kMaxPoints + 1;
  for (size_t i = records.size(); i-- > 0;) {
    if (i % stride == 0 || points.empty()) points.push_back(records[i]);
  }
  if (!records.empty() && end > records[0].first) points.push_back({end, records[0].second});
  return points;
}

// Returns a histogram of the scores with logarithmic bins. `logs` holds their logarithms in ascending order.
Json spread_of(const std::vector<double>& logs) {
  constexpr size_t kMaxBins = 32;
  Json bins = Json::array();
  if (logs.empty()) return bins;
  const size_t count = logs.back() > logs[0] ? std::min(kMaxBins, logs.size()) : 1;
  const double width = (logs.back() - logs[0]) / static_cast<double>(count);
  auto first = logs.begin();
  for (size_t bin = 0; bin < count; ++bin) {
    const double from = logs[0] + width * static_cast<double>(bin);
    const auto end = bin + 1 == count ? logs.end() : std::lower_bound(first, logs.end(), from + width);
    bins.push_back({{"from", std::exp(from)}, {"to", std::exp(from + width)}, {"trials", end - first}});
    first = end;
  }
  return bins;
}

// Returns the share of the variance of log(score) that the parameter explains alone, corrected for what
// chance would explain. This is the effect size omega squared of a one-way analysis of variance (ANOVA).
double importance_of(const Digest& digest, const Digest::Parameter& parameter,
                     const std::vector<double>& logs) {
  const auto count = static_cast<double>(logs.size());
  const double mean = std::reduce(logs.begin(), logs.end()) / count;
  std::vector<std::pair<double, double>> groups(parameter.values.size());  // counts, and sums of deviations
  double total = 0;
  for (size_t rank = 0; rank < logs.size(); ++rank) {
    auto& [members, sum] = groups[parameter.of_trial[digest.ranking()[rank]]];
    ++members;
    sum += logs[rank] - mean;
    total += (logs[rank] - mean) * (logs[rank] - mean);
  }
  std::erase_if(groups, [](const auto& group) { return group.first == 0; });
  if (groups.size() < 2 || groups.size() == logs.size() || logs.back() == logs[0]) return 0;

  double between = 0;
  for (const auto& [members, sum] : groups) between += sum * sum / members;
  const auto levels = static_cast<double>(groups.size());
  const double within = (total - between) / (count - levels);
  return std::clamp((between - (levels - 1) * within) / (total + within), 0.0, 1.0);
}

// Returns the rows of the best few trials, and of others at evenly spaced ranks.
Json sample_of(const Digest& digest) {
  constexpr size_t kBest = 10;
  constexpr size_t kOthers = 70;
  const size_t stride = digest.ranking().size() / kOthers + 1;
  Json lines = Json::array();
  for (size_t rank = 0; rank < digest.ranking().size(); rank += rank < kBest ? 1 : stride)
    lines.push_back(digest.brief_of(digest.ranking()[rank]));
  return lines;
}

// Returns each cause of failure with its number of trials and its first trial.
Json failures_of(const Digest& digest) {
  std::vector<std::pair<size_t, size_t>> counts(digest.causes().size());  // the count and the first trial
  for (size_t trial = digest.trials().size(); trial-- > 0;) {
    if (!digest.run_log().stands(trial) || digest.run_log().passed(trial)) continue;
    auto& [count, first] = counts[digest.trials()[trial].cause];
    ++count;
    first = trial;
  }
  Json failures = Json::array();
  for (size_t cause = 0; cause < counts.size(); ++cause) {
    if (counts[cause].first == 0) continue;
    failures.push_back({{"cause", cause},
                        {"status", to_string(digest.causes()[cause].status)},
                        {"text", digest.causes()[cause].text},
                        {"trials", counts[cause].first},
                        {"first", counts[cause].second}});
  }
  return failures;
}

std::vector<RunResult::Finalist> sound_finalists(const Digest& digest, const Catalog& known) {
  std::vector<RunResult::Finalist> sound = digest.result().finalists;
  RunResult::drop_wrong(sound, WrongResults(known, from_wire(digest.run().device())));
  return sound;
}

Json finalists_of(const Digest& digest, const Catalog& known) {
  Json finalists = Json::array();
  for (const auto& [trial, config, timing, is_tie] : sound_finalists(digest, known)) {
    finalists.emplace_back(json_of(config, timing, {}, {}))
        .update({{"number", trial ? Json(*trial) : Json()}, {"score", timing.score()}, {"tie", is_tie}});
  }
  return finalists;
}

// Returns the indices of a parameter's values in display order: ascending if all are numbers, and otherwise
// as declared.
std::vector<uint16_t> order_of(const Digest::Parameter& parameter) {
  std::vector<uint16_t> order(parameter.values.size());
  std::iota(order.begin(), order.end(), 0);
  if (std::ranges::all_of(parameter.values, &Value::is_number))
    std::ranges::stable_sort(order, {}, [&](uint16_t index) { return json_of(parameter.values[index]); });
  return order;
}

// Maps the index of each value to the index of the first value of its group.
std::vector<uint16_t> groups_of(const HeatAxis& axis) {
  const std::vector<uint16_t> order = order_of(axis.parameter);
  std::vector<uint16_t> firsts(order.size());
  for (size_t at = 0; at < order.size(); ++at) firsts[order[at]] = order[at - at % axis.group];
  return firsts;
}

Json run_heading_of(const wire::Run& run) {
  return {{"run", short_id_of(run)},
          {"device", json_of(from_wire(run.device()))},
          {"size", json_of(sizes_from(run.sizes()))},
          {"verified", run.verified()}};
}

}  // namespace

std::string short_id_of(const wire::Run& run) { return run.id().substr(run.id().find(':') + 1); }

Json heading_of(const StoredCampaign& campaign) {
  Json runs = Json::array();
  for (const wire::Run& run : campaign.runs) runs.push_back(run_heading_of(run));
  return {{"campaign", campaign.id},
          {"problem", campaign.problem},
          {"started_at", campaign.started_at},
          {"runs", runs}};
}

Json summary_of(const Digest& digest, const Catalog& known) {
  const RunLog& run_log = digest.run_log();
  std::vector<double> logs;
  logs.reserve(digest.ranking().size());
  for (const uint32_t trial : digest.ranking()) logs.push_back(std::log(digest.run_log().score(trial)));
  Json parameters = Json::array();
  for (const Digest::Parameter& parameter : digest.parameters()) {
    Json values = Json::array();
    for (const uint16_t index : order_of(parameter)) values.push_back(json_of(parameter.values[index]));
    parameters.push_back({{"name", parameter.name},
                          {"values", std::move(values)},
                          {"importance", importance_of(digest, parameter, logs)}});
  }

  const auto ordinal = [](size_t trial) { return static_cast<double>(trial + 1); };
  const auto seconds = [&](size_t trial) { return digest.trials()[trial].spent_s; };
  const std::optional<RunResult::Finalist>& baseline = digest.result().baseline;
  const std::string& cost_name = digest.run().cost_name();
  Json summary = run_heading_of(digest.run());
  summary.update(
      {{"trials", run_log.done() - run_log.voided().size()},
       {"failed", run_log.failed()},
       {"spent_s", run_log.spent_s()},
       {"objective", run_log.ranks_by_time() ? "time_ms"
                     : cost_name.empty()     ? "cost"
                                             : cost_name},
       {"error", run_log.suspicion() ? Json(*run_log.suspicion()) : Json()},
       {"leader", logs.empty() || run_log.suspicion() ? Json() : digest.brief_of(digest.ranking()[0])},
       {"default_score", baseline ? Json(baseline->timing.score()) : Json()},
       {"finalists", finalists_of(digest, known)},
       {"settled", !digest.result().never_settled},
       {"by_trials", progress_of(digest, ordinal, static_cast<double>(run_log.extent()))},
       {"by_seconds", progress_of(digest, seconds, run_log.spent_s())},
       {"spread", spread_of(logs)},
       {"parameters", std::move(parameters)},
       {"sample", sample_of(digest)},
       {"failures", failures_of(digest)}});
  return summary;
}

Json checked_summary_of(const Digest& digest, const Catalog& known, StoreReader& store) {
  Json summary = summary_of(digest, known);
  const std::vector<RunResult::Finalist> finalists = sound_finalists(digest, known);
  const std::optional<wire::Campaign> campaign =
      finalists.empty() ? std::nullopt : store.find_campaign(digest.run().campaign());
  const std::optional<Profile> profile =
      campaign ? stored_profile_of(store, campaign->name(), digest.run(), finalists[0].config) : std::nullopt;
  summary["checked"] = profile ? checked_json(profile->assurance, profile->checked_sizes) : Json();
  summary["cut_short_after"] = cut_short_json(profile ? profile->cut_short_after : std::nullopt);
  if (profile && doubt_in(profile->assurance)) summary["verified"] = false;
  return summary;
}

Json heat_map_of(const Digest& digest, const HeatAxis& x, const HeatAxis& y) {
  constexpr size_t kMaxCells = 4096;
  std::map<std::pair<uint16_t, uint16_t>, std::pair<std::optional<double>, size_t>> cells;
  const std::vector<uint16_t> columns = groups_of(x);
  const std::vector<uint16_t> rows = groups_of(y);
  const auto cell_of = [&](size_t trial) {
    return std::pair(columns[x.parameter.of_trial[trial]], rows[y.parameter.of_trial[trial]]);
  };
  for (const uint32_t trial : digest.ranking()) {
    if (cells.size() == kMaxCells) break;
    cells.try_emplace(cell_of(trial), digest.run_log().score(trial), 0);
  }
  for (size_t trial = 0; trial < digest.trials().size(); ++trial) {
    if (digest.run_log().stands(trial) && (cells.size() < kMaxCells || cells.contains(cell_of(trial))))
      ++cells[cell_of(trial)].second;
  }

  Json all = Json::array();
  for (const auto& [place, cell] : cells) {
    all.push_back({{"x", json_of(x.parameter.values[place.first])},
                   {"y", json_of(y.parameter.values[place.second])},
                   {"best", or_null(cell.first)},
                   {"trials", cell.second}});
  }
  return {{"cells", std::move(all)}};
}

}  // namespace tunefarm::dashboard
