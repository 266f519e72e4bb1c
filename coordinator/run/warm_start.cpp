#include "coordinator/run/warm_start.h"

#include <algorithm>
#include <unordered_map>

#include "common/wire/convert.h"
#include "db/datasets.h"

namespace tunefarm {
namespace {

constexpr int kMaxSources = 8;
constexpr uint64_t kMaxEntriesOfASource = 50'000;

}  // namespace

wire::LogEntry::WarmStart choose_warm_start(StoreReader& store, const Problem& problem,
                                            const Descriptor& device, const Sizes& sizes) {
  std::vector<Dataset> datasets = datasets_of(store.runs_of(problem.name));

  // Leave out the very measurements that this run is to make. For a replay, that includes the import of its
  // own recording.
  std::erase_if(datasets, [&](const Dataset& other) {
    if (!device.is_replay()) {
      return other.device.device_class() == device.device_class() && other.sizes == sizes &&
             other.source_hash == problem.source_hash;
    }
    const bool same_file = other.device.driver == device.driver ||
                           std::ranges::count(other.runs, device.driver, &wire::Run::recording) > 0;
    return same_file || (other.device.model == device.model &&
                         (other.sizes == sizes || other.sizes.empty() || sizes.empty()));
  });

  // For real hardware, simulated times are of use only for the generation that they model, and rank below
  // measured times of that generation.
  const auto is_only_modelled = [&](const Descriptor& other) {
    return other.is_simulated() && !device.is_simulated();
  };
  std::erase_if(datasets, [&](const Dataset& other) {
    return is_only_modelled(other.device) &&
           (other.device.vendor != device.vendor || other.device.generation != device.generation);
  });
  std::ranges::stable_sort(datasets, {}, [&](const Dataset& other) {
    const Descriptor& theirs = other.device;
    return std::tuple(theirs.type != device.type, theirs.vendor != device.vendor,
                      theirs.generation != device.generation, is_only_modelled(theirs),
                      theirs.model != device.model, distance_between(sizes, other.sizes));
  });

  // Take the nearest datasets, and of each the last runs up to a maximum number of log entries.
  wire::LogEntry::WarmStart chosen;
  for (Dataset& dataset : datasets) {
    wire::LogEntry::WarmStart::Source source;
    uint64_t room = kMaxEntriesOfASource;
    for (auto run = dataset.runs.rbegin(); run != dataset.runs.rend() && room > 0; ++run) {
      run->set_frozen_length(std::min(room, store.log_length(run->id())));
      room -= run->frozen_length();
      // A single entry teaches nothing, and is mostly the warm start of a run that has just begun.
      if (run->frozen_length() > 1) *source.add_runs() = *run;
    }
    if (source.runs().empty()) continue;
    std::ranges::reverse(*source.mutable_runs());
    source.set_other_source(dataset.source_hash.exists() && !device.is_replay() &&
                            dataset.source_hash != problem.source_hash);
    *chosen.add_sources() = std::move(source);
    if (chosen.sources_size() == kMaxSources) break;
  }
  return chosen;
}

Prior read_prior(StoreReader& store, const wire::LogEntry::WarmStart& chosen, const Space& space,
                 const Point& baseline, std::vector<wire::PriorSummary>& used) {
  Prior prior;
  for (const wire::LogEntry::WarmStart::Source& source : chosen.sources()) {
    const Recording trials = read_trials(store, "", {source.runs().begin(), source.runs().end()});

    // Keep the best score of each point, or kFailedTime if it never passed.
    Experience experience;
    std::unordered_map<Point, size_t, PointHash> index_of;
    for (size_t trial = 0; trial < trials.size(); ++trial) {
      const std::optional<Point> point = locate(space.axes(), trials.config(trial), &baseline);
      if (!point) continue;
      const auto [entry, is_new] = index_of.try_emplace(*point, experience.points.size());
      if (is_new) {
        experience.points.push_back(*point);
        experience.times.push_back(kFailedTime);
      }
      const Outcome& outcome = trials.outcome(trial);
      if (outcome.ok()) {
        experience.times[entry->second] = std::min(experience.times[entry->second], outcome.timing->score());
      }
    }

    // A source teaches nothing unless it ranks some point above another.
    if (experience.times.size() < 2 ||
        std::ranges::min(experience.times) == std::ranges::max(experience.times)) {
      continue;
    }
    wire::PriorSummary& summary = used.emplace_back();
    *summary.mutable_device() = to_wire(trials.header.device);
    *summary.mutable_sizes() = to_wire(trials.header.sizes);
    summary.set_trials(experience.times.size());
    summary.set_other_source(source.other_source());
    prior.push_back(std::move(experience));
  }
  return prior;
}

}  // namespace tunefarm
