#include "db/summaries.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/hash.h"
#include "db/datasets.h"
#include "db/measurements.h"

namespace tunefarm {
namespace {

std::set<std::string> configs_that_count(StoreReader& store, const std::vector<wire::Run>& runs) {
  std::vector<Measurements> all = read_measurements(store, runs);
  keep_checked(all);
  std::set<std::string> configs;
  for (const Measurements& measured : all) {
    for (const Measurements::Entry& entry : measured.entries) configs.insert(config_key(entry.config));
  }
  return configs;
}

// Adds a summary run that takes the place of `first` and its successors in the order of runs, even among runs
// that began in the same second.
void add_summary(Batch& batch, const std::string& name, const Measurements& measured,
                 const wire::Run& first) {
  Batch own;
  const std::string id = fmt::format("{}-{:.8}", add_measurements(own, name, measured),
                                     Hasher().add(first.id()).add_integer(first.started_us()).hex());
  wire::Run& run = batch.runs.emplace_back(std::move(own.runs.at(0))).second;
  run.set_id(id);
  run.set_started_us(std::max(run.started_us(), first.started_us()));
  for (auto& entry : own.log) batch.log.emplace_back(id, std::move(entry.second));
}

}  // namespace

Batch summaries_of(StoreReader& store, const std::string& name, std::vector<wire::Run> runs,
                   const std::set<std::string>& leaving) {
  const std::set<std::string> counted = configs_that_count(store, runs);
  // Wrong results are always kept, because `pin` refuses any configuration that has been wrong.
  const auto is_needless = [&](const Measurements::Entry& entry) {
    return entry.status != Status::kWrongResult && !counted.contains(config_key(entry.config));
  };
  const auto leaves = [&](const wire::Run& run) { return leaving.contains(run.id()); };
  std::ranges::sort(runs, {}, start_of);

  // The newest result wins, so only consecutive runs, with no remaining run between them, can be merged.
  Batch batch;
  for (auto first = std::ranges::find_if(runs, leaves); first != runs.end();) {
    const auto end = std::find_if_not(first, runs.end(), leaves);
    for (Measurements& measured : read_measurements(store, {first, end})) {
      std::vector<Measurements::Entry>& entries = measured.entries;
      entries.erase(std::remove_if(entries.begin() + 1, entries.end(), is_needless), entries.end());
      add_summary(batch, name, measured, *first);
    }
    first = std::find_if(end, runs.end(), leaves);
  }
  return batch;
}

}  // namespace tunefarm
