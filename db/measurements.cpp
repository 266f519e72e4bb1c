#include "db/measurements.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "common/hash.h"
#include "common/text.h"
#include "common/wire/convert.h"
#include "db/datasets.h"
#include "db/run_log.h"
#include "db/stored_rules.h"

namespace tunefarm {
namespace {

constexpr const char* kSummaryCampaign = "summary";

// A configuration's result, with what is needed to merge it with the results of other runs.
struct Finding {
  Measurements::Entry entry;
  bool has_raced = false;
  std::optional<int64_t> judged_at_us;
  bool is_doubted = false;  // it took less time than the declared work needs
};

bool includes_all(const std::vector<Sizes>& all, const std::vector<Sizes>& some) {
  return std::ranges::all_of(some, [&](const Sizes& sizes) { return std::ranges::count(all, sizes) > 0; });
}

// Returns what two checks of one configuration show together. A failure in either stands.
CheckRecord both_checks(const CheckRecord& earlier, CheckRecord later) {
  const SizeCoverage& before = earlier.coverage;
  SizeCoverage& both = later.coverage;
  if (includes_all(both.failed, before.failed)) return later;

  if (includes_all(before.failed, both.failed) || !before.condition) {
    both.condition = before.condition;
  } else if (both.condition) {
    both.condition = fmt::format("({}) and ({})", *before.condition, *both.condition);
  }
  for (const Sizes& failed : before.failed) {
    std::erase(both.passed, failed);
    if (std::ranges::count(both.failed, failed) == 0) both.failed.push_back(failed);
  }
  return later;
}

// What the log's entries say of a trial, beyond what RunLog keeps.
struct Details {
  void apply(const wire::LogEntry& entry, const TrialUpdate& update);

  Config config;
  bool has_passed_check = false;  // a finalist's check, which a sanitizer's run is not
  std::shared_ptr<const CheckRecord> check;
  std::optional<Hazard> hazard;
};

void Details::apply(const wire::LogEntry& entry, const TrialUpdate& update) {
  const wire::Outcome& outcome = *update.outcome;
  if (update.measured != nullptr) config = config_from(update.measured->config());
  if (entry.has_retried()) return;
  if (entry.has_measured() || outcome.status() != wire::Outcome::OK) {
    has_passed_check = false;
    hazard = outcome.has_hazard() ? from_wire(outcome).hazard : std::nullopt;
    return;
  }
  if (entry.checked().is_sanitizing()) return;

  has_passed_check = true;
  if (!outcome.has_check()) return;
  const CheckRecord news = from_wire(outcome.check());
  check = std::make_shared<const CheckRecord>(check ? both_checks(*check, news) : news);
}

// Returns a run's results in trial order. Excluded trials are skipped, because the evidence against them is
// in the run that found them wrong.
std::vector<Finding> findings_of(StoreReader& store, const wire::Run& run) {
  RunLog log;
  std::vector<Details> details;
  store.read_log(run.id(), Store::kWholeLog, [&](const wire::LogEntry& entry) {
    const std::optional<TrialUpdate> update = log.apply(entry);
    details.resize(log.extent());
    if (update && update->trial < details.size()) details[update->trial].apply(entry, *update);
  });
  if (log.suspicion()) return {};

  // A summary holds the results of pruned runs. A recording has no source to check, so its trials count as
  // checked.
  const bool is_summary = run.campaign() == kSummaryCampaign;
  const bool is_recorded = !source_in(run).exists() && !is_summary;
  std::vector<Finding> findings;
  for (size_t trial = 0; trial < log.extent(); ++trial) {
    if (!log.stands(trial) || log.is_excluded(trial)) continue;
    Details& its = details[trial];
    Finding& finding = findings.emplace_back(Finding{{std::move(its.config), log.status(trial)}});
    if (log.status(trial) == Status::kWrongResult) finding.entry.hazard = its.hazard;
    finding.judged_at_us = std::max(log.judged_at_us(trial), stored_moment(run.started_us()));
    if (!log.passed(trial)) continue;
    Measurements::Entry& entry = finding.entry;
    const auto raced = std::ranges::find(log.last_race(), trial, &RunLog::Standing::trial);
    const bool has_raced = raced != log.last_race().end();
    entry.is_checked = is_recorded || (log.is_checked(trial) && its.has_passed_check) || its.check != nullptr;
    entry.check = std::move(its.check);
    entry.time_ms = has_raced ? raced->timing.time_ms : log.time_ms(trial);
    // A time that the device cannot reach must not sink a mean over sizes.
    finding.is_doubted = log.is_below_floor(trial, entry.time_ms);
    if (finding.is_doubted) entry.time_ms = log.check_of(trial)->floor->time_ms;
    if (!log.ranks_by_time()) entry.cost = has_raced ? raced->timing.cost : log.score(trial);
    finding.has_raced = has_raced || (is_summary && entry.is_checked);
  }
  return findings;
}

// Returns what is known of a configuration's sizes after a later run. A failure is forgotten only once the
// configuration has passed at every size at which it had failed.
std::shared_ptr<const CheckRecord> updated_check(std::shared_ptr<const CheckRecord> known,
                                                 std::shared_ptr<const CheckRecord> news) {
  if (!news) return known;
  if (!known || includes_all(news->coverage.passed, known->coverage.failed)) return news;
  return std::make_shared<const CheckRecord>(both_checks(*known, *news));
}

// Merges `news` into `known`, a result of the same configuration. `news` comes from a run that began later,
// though it may have ended sooner.
void update_finding(Finding& known, Finding news, bool is_of_source) {
  // A hazard need not show in any output, so no later result undoes it.
  if (known.entry.hazard) return;
  const bool was_wrong = known.entry.status == Status::kWrongResult;
  const bool was_judged_later = known.judged_at_us > news.judged_at_us;
  // Only a later check of every size undoes a wrong result, which may have been at another size.
  if (was_wrong && news.entry.status != Status::kWrongResult && (!news.entry.is_checked || was_judged_later))
    return;
  if (news.entry.status == Status::kOk && known.entry.status == Status::kOk) {
    news.entry.is_checked = news.entry.is_checked || known.entry.is_checked;
    news.entry.check = updated_check(known.entry.check, news.entry.check);
    if (known.has_raced && !news.has_raced && is_of_source) {
      news.entry.time_ms = known.entry.time_ms;
      news.entry.cost = known.entry.cost;
      news.has_raced = true;
      news.is_doubted = known.is_doubted;
    }
  }
  news.judged_at_us = std::max(news.judged_at_us, known.judged_at_us);
  known = std::move(news);
}

// Merges runs of one source, device class and size, which must be oldest first.
Measurements sum_of(StoreReader& store, const std::vector<wire::Run>& runs) {
  std::vector<Finding> findings;
  std::unordered_map<std::string, size_t> index_of;
  for (const wire::Run& run : runs) {
    for (Finding& news : findings_of(store, run)) {
      const auto [found, is_new] = index_of.try_emplace(config_key(news.entry.config), findings.size());
      if (is_new) {
        findings.push_back(std::move(news));
      } else {
        update_finding(findings[found->second], std::move(news), source_in(run).exists());
      }
    }
  }
  const wire::Run& newest = runs.back();
  Measurements sum{.device = from_wire(newest.device()),
                   .sizes = sizes_from(newest.sizes()),
                   .source_hash = source_in(newest),
                   .recipe_hash = unless_empty(newest.recipe_hash()),
                   .verified = newest.verified() && std::ranges::none_of(findings, &Finding::is_doubted),
                   .measured_at = newest.started_us() / 1'000'000,
                   .verification = from_wire(newest.verification())};
  sum.entries.reserve(findings.size());
  for (Finding& finding : findings) sum.entries.push_back(std::move(finding.entry));
  return sum;
}

}  // namespace

std::vector<Measurements> read_measurements(StoreReader& store, std::vector<wire::Run> runs) {
  std::ranges::sort(runs, {}, start_of);
  std::map<std::tuple<SourceHash, std::string, std::string, Sizes, Verification, bool>,
           std::vector<wire::Run>>
      groups;
  StoredVerificationRules rules(store);
  for (wire::Run& run : runs) {
    if (!run.has_verification() && source_in(run).exists())
      run.mutable_verification()->set_rules_hash(rules.of_campaign(run.campaign()).value_or(""));
    const bool is_verified = run.verified() && source_in(run).exists();
    groups[{source_in(run), run.recipe_hash(), from_wire(run.device()).device_class(),
            sizes_from(run.sizes()), from_wire(run.verification()), is_verified}]
        .push_back(std::move(run));
  }

  // Merge each group. An unverified group is dropped if a verified one is otherwise the same.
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
      const bool is_own_failure = entry.status != Status::kOk && measured.source_hash.exists();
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
    Outcome outcome{.status = entry.status, .hazard = entry.hazard};
    if (outcome.ok())
      outcome.timing = {entry.time_ms, entry.time_ms, entry.time_ms, {}, std::nullopt, entry.cost};
    wire::LogEntry::Measured& measured = *log.emplace_back().mutable_measured();
    measured.set_trial(trial);
    *measured.mutable_config() = to_wire(entry.config);
    *measured.mutable_outcome() = to_wire(outcome);
    if (entry.is_checked) {
      wire::LogEntry::Checked& checked = *log.emplace_back().mutable_checked();
      checked.set_trial(trial);
      *checked.mutable_outcome() = to_wire(Outcome());
      if (entry.check) *checked.mutable_outcome()->mutable_check() = to_wire(*entry.check);
    }
    ++trial;
  }

  wire::Run run = run_record("", measurements.device, measurements.sizes, axes);
  run.set_campaign(kSummaryCampaign);
  run.set_source_hash(measurements.source_hash.stored());
  run.set_recipe_hash(measurements.recipe_hash.value_or(""));
  run.set_verified(measurements.verified);
  *run.mutable_verification() = to_wire(measurements.verification);
  run.set_has_wrong_result(std::ranges::any_of(measurements.entries, [](const Measurements::Entry& entry) {
    return entry.status == Status::kWrongResult || entry.has_failed_sizes();
  }));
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
