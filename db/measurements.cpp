#include "db/measurements.h"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "common/hash.h"
#include "common/wire/convert.h"
#include "db/datasets.h"

namespace tunefarm {
namespace {

constexpr const char* kSummaryCampaign = "summary";

struct Finding {
  Measurements::Entry entry;
  bool has_raced = false;
};

// By trial.
std::map<uint64_t, Finding> findings_of(StoreReader& store, const wire::Run& run) {
  std::map<uint64_t, Finding> trials;
  const bool is_recorded = run.source_hash().empty() && run.campaign() != kSummaryCampaign;
  store.read_log(run.id(), Store::kWholeLog, [&](const wire::LogEntry& event) {
    if (event.has_measured()) {
      const wire::Outcome& outcome = event.measured().outcome();
      const Status status = from_wire(outcome).status;
      trials[event.measured().trial()] = {{config_from(event.measured().config()), status,
                                           status == Status::kOk ? outcome.timing().time_ms() : 0,
                                           is_recorded && status == Status::kOk, outcome.timing().cost()}};
    } else if (event.has_checked()) {
      Measurements::Entry& entry = trials.at(event.checked().trial()).entry;
      entry.status = from_wire(event.checked().outcome()).status;
      entry.is_checked = entry.status == Status::kOk;
      if (!entry.is_checked) entry.time_ms = 0;
    }
    for (int i = 0; i < event.raced().trials_size(); ++i) {
      Finding& finding = trials.at(event.raced().trials(i));
      finding.entry.time_ms = event.raced().timings().at(i).time_ms();
      finding.entry.cost = event.raced().timings().at(i).cost();
      finding.has_raced = true;
    }
    for (const uint64_t trial : event.retracted().trials()) trials.erase(trial);
  });
  return trials;
}

// The runs, oldest first, are of one source, device class and size.
Measurements sum_of(StoreReader& store, const std::vector<wire::Run>& runs) {
  const wire::Run& newest = runs.back();
  Measurements sum{from_wire(newest.device()), sizes_from(newest.sizes()), newest.source_hash(),
                   newest.recipe_hash(),       newest.verified(),          newest.started_us() / 1'000'000};
  struct Known {
    size_t index;
    bool has_raced;
  };
  std::unordered_map<std::string, Known> known;
  for (const wire::Run& run : runs) {
    for (auto& trial : findings_of(store, run)) {
      Measurements::Entry& news = trial.second.entry;
      const bool has_raced =
          trial.second.has_raced || (run.campaign() == kSummaryCampaign && news.is_checked);
      const auto [found, is_new] =
          known.try_emplace(config_key(news.config), Known{sum.entries.size(), has_raced});
      if (is_new) {
        sum.entries.push_back(std::move(news));
        continue;
      }
      Measurements::Entry& entry = sum.entries[found->second.index];
      if (news.status == Status::kOk && !news.is_checked) {
        // Passing at one size does not undo a wrong result, which may have been at another.
        if (entry.status == Status::kWrongResult) continue;
        news.is_checked = entry.is_checked;
      }
      const bool keeps_time = found->second.has_raced && !has_raced && news.status == Status::kOk &&
                              entry.status == Status::kOk && !run.source_hash().empty();
      if (keeps_time) std::tie(news.time_ms, news.cost) = std::tie(entry.time_ms, entry.cost);
      found->second.has_raced = has_raced || keeps_time;
      entry = std::move(news);
    }
  }
  return sum;
}

}  // namespace

std::vector<Measurements> read_measurements(StoreReader& store, std::vector<wire::Run> runs) {
  std::ranges::sort(runs, {}, start_of);
  std::map<std::tuple<std::string, std::string, std::string, Sizes, bool>, std::vector<wire::Run>> groups;
  for (wire::Run& run : runs) {
    const bool is_verified = run.verified() && !run.source_hash().empty();
    groups[{run.source_hash(), run.recipe_hash(), from_wire(run.device()).device_class(),
            sizes_from(run.sizes()), is_verified}]
        .push_back(std::move(run));
  }
  std::vector<Measurements> all;
  for (const auto& [key, group] : groups) {
    auto verified = key;
    std::get<bool>(verified) = true;
    if (verified != key && groups.contains(verified)) continue;
    Measurements sum = sum_of(store, group);
    if (!sum.entries.empty()) all.push_back(std::move(sum));
  }
  return all;
}

void keep_checked(std::vector<Measurements>& all) {
  std::unordered_set<std::string> kept;
  for (const Measurements& measured : all) {
    bool none_has_passed = true;
    for (const Measurements::Entry& entry : measured.entries) {
      const bool passed = entry.status == Status::kOk;
      if (entry.is_checked || entry.status == Status::kWrongResult || &entry == measured.entries.data() ||
          (passed && none_has_passed))
        kept.insert(config_key(entry.config));
      none_has_passed = none_has_passed && !passed;
    }
  }
  for (Measurements& measured : all) {
    std::erase_if(measured.entries, [&](const Measurements::Entry& entry) {
      const bool is_own_failure = entry.status != Status::kOk && !measured.source_hash.empty();
      return !is_own_failure && !kept.contains(config_key(entry.config));
    });
  }
}

std::string add_measurements(Batch& batch, const std::string& name, const Measurements& measurements) {
  std::vector<wire::LogEntry> log;
  std::vector<Axis> axes;
  for (const auto& setting : measurements.entries.at(0).config)
    axes.push_back({setting.first, {setting.second}});
  uint64_t trial = 0;
  for (const Measurements::Entry& entry : measurements.entries) {
    Outcome outcome{.status = entry.status};
    if (outcome.ok()) outcome.timing = {entry.time_ms, entry.time_ms, entry.time_ms, {}, 0, entry.cost};
    wire::LogEntry::Measured& measured = *log.emplace_back().mutable_measured();
    measured.set_trial(trial);
    *measured.mutable_config() = to_wire(entry.config);
    *measured.mutable_outcome() = to_wire(outcome);
    if (entry.is_checked) {
      wire::LogEntry::Checked& checked = *log.emplace_back().mutable_checked();
      checked.set_trial(trial);
      *checked.mutable_outcome() = to_wire(Outcome());
    }
    ++trial;
  }
  wire::Run run = run_record("", measurements.device, measurements.sizes, axes);
  run.set_campaign(kSummaryCampaign);
  run.set_source_hash(measurements.source_hash);
  run.set_recipe_hash(measurements.recipe_hash);
  run.set_verified(measurements.verified);
  run.set_started_us(measurements.measured_at * 1'000'000);
  run.set_is_listed(true);
  Hasher hasher;
  hasher.add(name).add(run.SerializeAsString());
  for (const wire::LogEntry& entry : log) hasher.add(entry.SerializeAsString());
  std::string id = std::string(kSummaryCampaign) + ":" + hasher.hex();
  run.set_id(id);
  batch.runs.emplace_back(name, std::move(run));
  for (wire::LogEntry& entry : log) batch.log.emplace_back(id, std::move(entry));
  return id;
}

}  // namespace tunefarm
