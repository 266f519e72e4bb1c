#include "db/exchange.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <set>

#include "common/hash.h"
#include "common/system.h"
#include "common/text.h"
#include "common/wire/convert.h"
#include "db/datasets.h"

namespace tunefarm {
namespace {

// Stores the recording as a run with that id, unless that run already has a log.
void store_run(RedisStore& store, const std::string& id, const RecordingFile& file,
               const Recording::Header& header) {
  const Recording& recording = *file.recording;
  wire::Run run = run_record(id, header.device, header.sizes, recording.table().axes);
  run.set_campaign("import");
  run.set_recording(file.identity());
  run.set_verified(header.verified);
  run.set_extras(header.extras.value_or(""));
  run.set_started_us(unix_microseconds());
  Batch batch;
  batch.runs.emplace_back(header.name, std::move(run));
  for (size_t trial = 0; trial < recording.size(); ++trial) {
    wire::LogEntry::Measured& measured =
        *batch.log.emplace_back(id, wire::LogEntry()).second.mutable_measured();
    measured.set_trial(trial);
    *measured.mutable_config() = to_wire(recording.config(trial));
    *measured.mutable_outcome() = to_wire(recording.outcome(trial));
  }
  store.commit_unless_logged(id, batch);
}

}  // namespace

std::optional<Profile> import_trials(RedisStore& store, const RecordingFile& file,
                                     const Recording::Header& header) {
  const std::string id = "import:" + Hasher()
                                         .add(header.name)
                                         .add(header.device.device_class())
                                         .add(to_string(header.sizes))
                                         .add(file.hash)
                                         .hex();
  store_run(store, id, file, header);

  // Find the fastest trial in the dataset that the run has joined.
  std::optional<Profile> best;
  Profile profile{.name = header.name, .campaign = "import", .device = header.device, .sizes = header.sizes};
  std::vector<wire::Run> runs = store.runs_of(header.name);
  std::erase_if(runs, std::mem_fn(&wire::Run::is_listed));
  for (const Dataset& dataset : datasets_of(std::move(runs))) {
    if (std::ranges::count(dataset.runs, id, &wire::Run::id) == 0) continue;
    const Recording all = read_trials(store, header.name, dataset.runs);
    uint64_t given = 0;
    for (const wire::Run& run : dataset.runs) given += store.log_length(run.id());
    if (given > all.size()) {
      spdlog::warn(
          "{} trials repeat a configuration of another file of this problem, device and size; the file "
          "imported last holds. "
          "--name, --model or --size keeps files apart",
          given - all.size());
    }
    if (const std::optional<size_t> fastest = all.fastest()) {
      profile.config = all.config(*fastest);
      profile.timing = *all.outcome(*fastest).timing;
      profile.verified = all.header.verified;
      profile.finished_at = dataset.runs.back().started_us() / 1'000'000;
      best = profile;
    }
  }
  Batch batch;
  (best ? batch.profiles : batch.withdrawn_profiles).push_back(profile);
  *batch.current_sources.emplace_back(header.name, wire::CurrentSource()).second.mutable_main_size() =
      to_wire(header.sizes);
  store.commit_unfenced(batch);
  return best;
}

std::vector<Recording> select_trials(StoreReader& store, const TrialQuery& query) {
  std::vector<wire::Run> runs = store.runs_of(query.name);
  if (runs.empty() && !store.current_source(query.name)) {
    throw std::runtime_error("no trials: " + unknown_name("problem", query.name, store.problem_names()));
  }

  const auto fits = [](const std::optional<std::string>& wanted, const std::string& found) {
    return !wanted || lower_case(*wanted) == lower_case(found);
  };
  std::erase_if(runs, [&](const wire::Run& run) {
    const Descriptor device = from_wire(run.device());
    return run.is_listed() ||
           !(fits(query.campaign, run.campaign()) && fits(query.device_class, device.device_class()) &&
             (!query.model || has_words(device.model, *query.model)) && fits(query.backend, device.backend) &&
             std::ranges::includes(sizes_from(run.sizes()), query.sizes));
  });

  // Datasets come newest first, so take the first non-empty one of each device class and size.
  std::vector<Recording> recordings;
  std::set<std::pair<std::string, Sizes>> taken;
  for (const Dataset& dataset : datasets_of(std::move(runs))) {
    if (taken.contains({dataset.device.device_class(), dataset.sizes})) continue;
    Recording recording = read_trials(store, query.name, dataset.runs);
    if (recording.size() == 0) continue;
    taken.emplace(dataset.device.device_class(), dataset.sizes);
    recordings.push_back(std::move(recording));
  }
  if (recordings.empty()) {
    throw std::runtime_error(fmt::format("'{}' has no trials for that device, size or campaign", query.name));
  }
  return recordings;
}

}  // namespace tunefarm
