#include "app/compare/comparison.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "choice/freshness.h"
#include "choice/wrong_results.h"
#include "common/hardware/identity.h"
#include "common/names.h"
#include "problem/verification.h"

namespace tunefarm {
namespace {

using Verdict = Change::Verdict;

bool is_of_one_problem(const std::vector<Winner>& winners) {
  return std::ranges::all_of(
      winners, [&](const Winner& each) { return each.catalog->name == winners[0].catalog->name; });
}

bool is_on_one_model(const Descriptor& one, const Descriptor& other) {
  return one.realm() == other.realm() && may_be_same_model(one, other);
}

std::vector<std::string> constraints_of(const Problem& problem) {
  std::vector<std::string> texts;
  for (const Expression& constraint : problem.constraints) texts.push_back(constraint.text());
  return texts;
}

// Returns whether both sides tuned the same problem with the same rules and data, so that a check passed on
// the first side also holds on the second.
bool have_one_problem(const Winner& before, const Winner& after) {
  const auto data_of = [](const Winner& winner) {
    const auto found = winner.catalog->data_hashes.find(winner.sizes);
    return found != winner.catalog->data_hashes.end() ? found->second : std::nullopt;
  };
  const Problem* was = before.catalog->problem.get();
  const Problem* is = after.catalog->problem.get();
  if (was == nullptr || is == nullptr || (!was->verified && can_be_verified(*is))) return false;
  if (has_data_files(*is) && (!data_of(before) || data_of(before) != data_of(after))) return false;
  return was->source_hash == is->source_hash && was->recipe_hash == is->recipe_hash &&
         was->rules_hash == is->rules_hash && names_of(was->parameters) == names_of(is->parameters) &&
         constraints_of(*was) == constraints_of(*is);
}

struct Result {
  Status status;
  bool is_verified;  // it was checked as a finalist, as far as the problem allows
};

// Returns the configuration's result with that side's problem, device class and size, if it has one.
std::optional<Result> result_of(const Config& config, const Winner& side) {
  const Catalog& catalog = *side.catalog;
  const std::string key = config_key(config);
  for (const Measurements& measured : catalog.measurements) {
    if (measured.sizes != side.sizes || measured.device.device_class() != side.device.device_class() ||
        !source_changes(catalog, measured).empty()) {
      continue;
    }
    const bool verifies = measured.verified || (catalog.problem && !can_be_verified(*catalog.problem));
    for (const Measurements::Entry& entry : measured.entries) {
      if (config_key(entry.config) == key) return Result{entry.status, entry.is_checked && verifies};
    }
  }
  return std::nullopt;
}

// Sets the change's ratio and judges it. A change is beyond the noise if the raced ratio's interval excludes
// 1 or, without a race, if the two intervals do not overlap. Throws InputError if only one side is ranked by
// time.
Verdict verdict_on_time(Change& change, double threshold) {
  const Timing& was = *change.before->timing;
  const Timing& is = *change.after->timing;
  if (was.cost.has_value() != is.cost.has_value()) {
    throw InputError(fmt::format("'{}' and '{}' were tuned for different objectives",
                                 change.before->catalog->name, change.after->catalog->name));
  }
  const std::optional<Timing>& raced = change.raced_ratio;
  const double ratio = change.ratio.emplace(raced ? raced->time_ms : is.score() / was.score());
  if (std::max(ratio, 1 / ratio) <= 1 + threshold) return Verdict::kSame;
  // The cost of another objective is stored without an interval.
  const bool is_beyond_noise = raced ? raced->low_ms > 1 || raced->high_ms < 1
                                     : is.cost || is.low_ms > was.high_ms || is.high_ms < was.low_ms;
  if (!is_beyond_noise) return Verdict::kInconclusive;
  return ratio > 1 ? Verdict::kSlower : Verdict::kFaster;
}

}  // namespace

bool Change::is_worse() const {
  return verdict == Verdict::kSlower || verdict == Verdict::kBroken || verdict == Verdict::kUnchecked ||
         (verdict == Verdict::kInconclusive && ratio > 1) || is_size_missing;
}

std::vector<Change> pair_winners(const std::vector<Winner>& before, const std::vector<Winner>& after) {
  const bool heeds_names = !is_of_one_problem(before) || !is_of_one_problem(after);
  const auto subject_of = [&](const Winner& winner) {
    return std::tuple(heeds_names ? winner.catalog->name : "", winner.device.model_key(),
                      winner.device.realm());
  };
  using Subject = std::invoke_result_t<decltype(subject_of), Winner>;
  std::set<Subject> subjects;
  std::set<std::pair<Subject, Sizes>> places;
  std::multimap<std::pair<Subject, Sizes>, const Winner*> unpaired;
  for (const Winner& winner : after) {
    subjects.insert(subject_of(winner));
    places.emplace(subject_of(winner), winner.sizes);
    unpaired.emplace(std::pair(subject_of(winner), winner.sizes), &winner);
  }

  // Match greedily: each winner takes the most similar unpaired device of the same model.
  std::vector<Change> changes;
  for (const Winner& winner : before) {
    const std::pair place(subject_of(winner), winner.sizes);
    const auto [first, end] = unpaired.equal_range(place);
    const auto unlikeness = [&](const auto& entry) {
      const Descriptor& other = entry.second->device;
      return std::tuple(!is_on_one_model(winner.device, other), other.backend != winner.device.backend,
                        other.device_class() != winner.device.device_class());
    };
    const auto match = std::ranges::min_element(first, end, {}, unlikeness);
    Change& change = changes.emplace_back(Change{.before = winner});
    if (match == end || std::get<0>(unlikeness(*match))) {
      change.is_size_missing = winner.timing && subjects.contains(place.first) && !places.contains(place);
    } else {
      change.after = *match->second;
      unpaired.erase(match);
    }
  }
  for (const auto& entry : unpaired) changes.push_back({.after = *entry.second});
  return changes;
}

void classify_shipped(Change& change, bool trusts_earlier_checks) {
  if (!change.before || !change.after) return;
  const Winner& after = *change.after;
  const WrongResults wrong(*after.catalog, after.device);
  const bool has_source = after.catalog->source_hash.exists() && !after.device.is_replay();
  const bool needs_check = has_source && !(trusts_earlier_checks && have_one_problem(*change.before, after));
  for (const Config& config : change.before->shipped) {
    const std::optional<Result> result = result_of(config, after);
    if (const Measurements* evidence = wrong.find(config)) {
      change.failures.push_back({config, Status::kWrongResult, WrongResults::describe(*evidence, config)});
    } else if (result && result->status != Status::kOk) {
      change.failures.push_back({config, result->status, ""});
    } else if (needs_check && !(trusts_earlier_checks && result && result->is_verified)) {
      change.unchecked.push_back(config);
    }
  }
}

void judge(Change& change, double threshold) {
  if (!change.before || !change.after) {
    change.verdict = change.before ? Verdict::kOnlyBefore : Verdict::kOnlyAfter;
    return;
  }
  if (!change.before->timing) {
    change.verdict = change.after->timing ? Verdict::kMended : Verdict::kSame;
    return;
  }
  change.verdict = change.after->timing ? verdict_on_time(change, threshold) : Verdict::kBroken;
  if (!change.unchecked.empty() && !change.is_worse()) change.verdict = Verdict::kUnchecked;
  if (!change.failures.empty()) change.verdict = Verdict::kBroken;
}

}  // namespace tunefarm
