#include "db/datasets.h"

#include <algorithm>
#include <set>

#include "common/wire/convert.h"
#include "db/run_trials.h"

namespace tunefarm {

std::vector<Dataset> datasets_of(std::vector<wire::Run> runs) {
  std::ranges::sort(runs, std::greater(), start_of);
  std::vector<Dataset> datasets;
  std::map<std::tuple<std::string, SourceHash, Sizes, std::set<std::string>>, size_t> index_of;
  for (wire::Run& run : runs) {
    const Dataset own{from_wire(run.device()), sizes_from(run.sizes()), source_in(run), {}};
    std::set<std::string> parameters;
    for (const wire::Axis& axis : run.axes()) parameters.insert(axis.name());
    const auto [entry, is_new] = index_of.try_emplace(
        {own.device.device_class(), own.source_hash, own.sizes, parameters}, datasets.size());
    if (is_new) datasets.push_back(own);
    datasets[entry->second].runs.push_back(std::move(run));
  }
  for (Dataset& dataset : datasets) std::ranges::reverse(dataset.runs);
  return datasets;
}

Recording read_trials(StoreReader& store, const std::string& name, const std::vector<wire::Run>& runs) {
  std::vector<Recording::Entry> entries;
  for (const wire::Run& run : runs) {
    RunTrials read =
        RunTrials::read(store, run.id(), run.has_frozen_length() ? run.frozen_length() : Store::kWholeLog);
    if (read.log.suspicion()) continue;
    for (LoggedTrial& trial : read.trials)
      entries.push_back({std::move(trial.config), std::move(trial.outcome)});
  }
  const wire::Run& newest = runs.back();
  std::vector<Axis> axes;
  for (const wire::Axis& axis : newest.axes()) axes.push_back(from_wire(axis));
  const bool verified = std::ranges::all_of(runs, &wire::Run::verified);
  return {{name, from_wire(newest.device()), sizes_from(newest.sizes()), verified, newest.extras()},
          axes,
          std::move(entries),
          Place{name}};
}

}  // namespace tunefarm
