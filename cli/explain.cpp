#include <fmt/format.h>

#include "cli/asking.h"
#include "cli/flag_values.h"
#include "common/text.h"
#include "common/wire/convert.h"
#include "db/run_report.h"
#include "views/json.h"
#include "views/table.h"

namespace tunefarm::cli {
namespace {

// A trial to explain, with the run against whose winner it is compared.
struct Comparison {
  RunReport run;
  size_t trial;

  [[nodiscard]] const RunReport::Trial& subject() const { return *run.find(trial); }
  // Returns the winning trial, or null if nothing passed. A winner that came from another size has no
  // counters here, so the best of this run's own trials is returned instead.
  [[nodiscard]] const RunReport::Trial* winner() const {
    const auto own =
        std::ranges::find_if(run.standings, [](const auto& standing) { return standing.trial.has_value(); });
    return own != run.standings.end() ? run.find(*own->trial) : nullptr;
  }
};

Comparison of_trial(StoreReader& store, const std::string& id) {
  const StoredTrial found = find_trial(store, id);
  if (!found.device.is_simulated())
    throw InputError(Place{"SUBJECT"}, fmt::format("{} has no counters: only simulated devices keep them",
                                                   printable(found.device.label())));
  return {read_stored_report(store, found.run), found.trial.number};
}

// Returns the number of the trial that has these settings and differs least from the winner; the fastest
// breaks a tie. Without settings it returns the first trial. Throws if no trial has them.
size_t trial_with(const RunReport& run, const Config& settings) {
  if (settings.empty()) return run.trials.at(0).number;
  std::vector<std::string> names;
  for (const auto& setting : run.trials.at(0).config) names.push_back(setting.first);
  for (const auto& setting : settings) {
    if (std::ranges::count(names, setting.first) == 0)
      throw InputError(Place{"--config"}, unknown_name("parameter", setting.first, names));
  }

  const auto lacking = [](const Config& wanted, const Config& config) {
    return std::ranges::count_if(
        wanted, [&](const auto& setting) { return std::ranges::count(config, setting) == 0; });
  };
  const RunReport::Trial& nearest =
      *std::ranges::min_element(run.trials, {}, [&](const RunReport::Trial& trial) {
        return std::tuple(lacking(settings, trial.config),
                          run.standings.empty() ? 0 : lacking(run.standings[0].config, trial.config),
                          trial.outcome.timing ? trial.outcome.timing->time_ms : INFINITY);
      });
  if (lacking(settings, nearest.config) > 0)
    throw std::runtime_error(
        printable(fmt::format("no trial on {} had {}", run.device.label(), to_string(settings))));
  return nearest.number;
}

// Returns a comparison for the newest search on each matching simulated device, at each size.
std::vector<Comparison> of_problem(StoreReader& store, const ExplainFlags& flags) {
  const DeviceFilter filter({flags.device}, kSimBackend);
  const Sizes sizes = parse_one_size(flags.sizes);
  const std::string name = open_catalog(store, filter.name_for(store, flags.subject), {}).name;
  std::map<std::pair<std::string, Sizes>, wire::Run> newest;
  for (const wire::Run& run : store.runs_of(name)) {
    const Descriptor device = from_wire(run.device());
    if (run.is_listed() || !filter.passes(device) || !std::ranges::includes(sizes_from(run.sizes()), sizes))
      continue;
    wire::Run& known = newest[{device.model, sizes_from(run.sizes())}];
    if (run.started_us() >= known.started_us()) known = run;
  }

  std::vector<Comparison> all;
  for (const auto& entry : newest) {
    RunReport run = read_stored_report(store, entry.second);
    if (run.trials.empty()) continue;
    const size_t trial = trial_with(run, parse_settings(flags.settings, "--config"));
    all.push_back({std::move(run), trial});
  }
  if (all.empty())
    throw std::runtime_error(
        printable(fmt::format("'{}' has no trials on such a simulated device, or at such a size", name)));
  return all;
}

Json side_json(const RunReport& run, const RunReport::Trial* trial) {
  if (trial == nullptr) return {};
  const Outcome& outcome = trial->outcome;
  Json object{{"id", run.id_of(*trial)},
              {"config", json_of(trial->config)},
              {"status", to_string(outcome.status)},
              {"time_ms", outcome.timing ? Json(outcome.timing->time_ms) : Json()},
              {"resources", json_of(outcome.resources)}};
  if (!outcome.ok()) object["evidence"] = outcome.evidence;
  if (outcome.analysis) object.update(json_of(*outcome.analysis));
  return object;
}

std::string in_words(const std::string& title, const RunReport::Trial& trial) {
  const Outcome& outcome = trial.outcome;
  std::string text = fmt::format("{}: {}\n", title, in_brief(trial.config));
  if (!outcome.ok())
    return text + fmt::format("  {}: {}\n\n", to_string(outcome.status), trimmed(outcome.evidence));
  const Analysis analysis = outcome.analysis.value_or(Analysis());
  text +=
      fmt::format("  {}, bound by {}\n", format_milliseconds(outcome.timing->time_ms), analysis.bottleneck);
  for (const std::string& finding : analysis.findings) text += fmt::format("  - {}\n", finding);
  if (!analysis.verified_sizes.empty())
    text += fmt::format("  verified at {}\n", format_sizes(analysis.verified_sizes));
  return text + "\n";
}

std::string counters_table(const std::vector<std::pair<std::string, const RunReport::Trial*>>& sides) {
  std::vector<Row> rows{{"counter"}};
  for (const auto& [title, trial] : sides) {
    if (!trial->outcome.analysis) continue;
    Config counters = trial->outcome.analysis->counters;
    for (const auto& [name, amount] : trial->outcome.resources) counters.emplace_back(name, Value(amount));
    rows[0].push_back(title);
    for (const auto& [name, amount] : counters) {
      auto row =
          std::find_if(rows.begin(), rows.end(), [&key = name](const Row& each) { return each[0] == key; });
      if (row == rows.end()) row = rows.insert(row, {name});
      row->resize(rows[0].size());
      row->back() = amount.macro();
    }
  }
  return rows.size() > 1 ? format_table(rows, 2) + "\n" : "";
}

void print_comparison(const Comparison& comparison) {
  const RunReport& run = comparison.run;
  std::vector<std::pair<std::string, const RunReport::Trial*>> sides;
  if (&comparison.subject() != comparison.winner())
    sides.emplace_back(
        comparison.trial == 0 && run.is_search ? "default" : fmt::format("trial {}", comparison.trial),
        &comparison.subject());
  if (comparison.winner() != nullptr)
    sides.emplace_back(run.finished ? "winner" : "best so far", comparison.winner());
  std::string text =
      fmt::format("{}{}\n\n", run.device.label(), run.sizes.empty() ? "" : " at " + to_string(run.sizes));
  for (const auto& [title, trial] : sides) text += in_words(title, *trial);
  fmt::print("{}{}", printable(text), counters_table(sides));
}

}  // namespace

int run_explain(const ExplainFlags& flags) {
  const ReadAccess access(flags.store);
  const size_t dot = flags.subject.find('.');
  const bool is_trial =
      dot != std::string::npos && access.store().find_campaign(flags.subject.substr(0, dot));
  Json results = Json::array();
  for (const Comparison& comparison :
       is_trial ? std::vector{of_trial(access.store(), flags.subject)} : of_problem(access.store(), flags)) {
    if (!flags.json) print_comparison(comparison);
    results.push_back({{"device", json_of(comparison.run.device)},
                       {"size", json_of(comparison.run.sizes)},
                       {"trial", side_json(comparison.run, &comparison.subject())},
                       {"winner", side_json(comparison.run, comparison.winner())}});
  }
  if (flags.json) print_json({{"results", std::move(results)}});
  return 0;
}

}  // namespace tunefarm::cli
