#include "app/explain.h"

#include <fmt/format.h>

#include <cmath>

#include "app/catalog_lookup.h"
#include "app/device_options.h"
#include "app/option_values.h"
#include "app/store_access.h"
#include "common/text.h"
#include "common/wire/convert.h"

namespace tunefarm::app {
namespace {

Explanation of_trial(StoreReader& store, const std::string& id) {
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

// Returns an explanation for the newest search on each matching simulated device, at each size.
std::vector<Explanation> of_problem(StoreReader& store, const ExplainOptions& options) {
  const DeviceFilter filter({.device = options.device}, kSimBackend);
  const Sizes sizes = parse_one_size(options.sizes);
  const std::string name = open_catalog(store, filter.name_for(store, options.subject), {}).name;
  std::map<std::pair<std::string, Sizes>, wire::Run> newest;
  for (const wire::Run& run : store.runs_of(name)) {
    const Descriptor device = from_wire(run.device());
    if (run.is_listed() || !filter.passes(device) || !std::ranges::includes(sizes_from(run.sizes()), sizes))
      continue;
    wire::Run& known = newest[{device.model, sizes_from(run.sizes())}];
    if (run.started_us() >= known.started_us()) known = run;
  }

  std::vector<Explanation> all;
  for (const auto& entry : newest) {
    RunReport run = read_stored_report(store, entry.second);
    if (run.trials.empty()) continue;
    const size_t trial = trial_with(run, parse_settings(options.settings, "--config"));
    all.push_back({std::move(run), trial});
  }
  if (all.empty())
    throw std::runtime_error(
        printable(fmt::format("'{}' has no trials on such a simulated device, or at such a size", name)));
  return all;
}

}  // namespace

const RunReport::Trial* Explanation::winner() const {
  const auto own =
      std::ranges::find_if(run.standings, [](const auto& standing) { return standing.trial.has_value(); });
  return own != run.standings.end() ? run.find(*own->trial) : nullptr;
}

std::vector<Explanation> explain(const ExplainOptions& options, const Reporter& reporter) {
  const ReadAccess access(options.store, reporter);
  const size_t dot = options.subject.find('.');
  const bool is_trial =
      dot != std::string::npos && access.store().find_campaign(options.subject.substr(0, dot));
  return is_trial ? std::vector{of_trial(access.store(), options.subject)}
                  : of_problem(access.store(), options);
}

}  // namespace tunefarm::app
