#include "choice/wrong_results.h"

#include <fmt/format.h>

#include <algorithm>

#include "choice/freshness.h"
#include "common/hardware/identity.h"
#include "search/problem_space.h"

namespace tunefarm {
namespace {

bool is_one_model(const Descriptor& one, const Descriptor& other) {
  return one.realm() == other.realm() &&
         (one.device_class() == other.device_class() ||
          (one.has_model() && other.has_model() && may_be_same_model(one, other)));
}

// Returns the profile with its first runner-up that is not known to be wrong as the winner, if there is one.
std::optional<Profile> successor_of(const Profile& profile, const WrongResults& wrong) {
  std::vector<Profile::Candidate> sound;
  std::ranges::copy_if(
      profile.runners_up, std::back_inserter(sound), [&](const Profile::Candidate& runner_up) {
        return wrong.find(runner_up.config, WrongResults::Use::kOnOwnResults, profile.source_hash) == nullptr;
      });
  if (sound.empty()) return std::nullopt;
  Profile successor = profile;
  successor.config = sound[0].config;
  successor.timing = {.time_ms = sound[0].time_ms, .low_ms = sound[0].time_ms, .high_ms = sound[0].time_ms};
  successor.runners_up.assign(sound.begin() + 1, sound.end());
  successor.check_key.clear();
  successor.checked_sizes = {profile.sizes};
  if (profile.assurance)
    successor.assurance = {.reference = profile.assurance->reference, .inputs = profile.assurance->inputs};
  return successor;
}

const Measurements::Entry* entry_for(const Config& config, const Measurements& measured) {
  const auto found = std::ranges::find_if(measured.entries, [&](const Measurements::Entry& entry) {
    return std::ranges::is_permutation(entry.config, config);
  });
  return found != measured.entries.end() ? &*found : nullptr;
}

// Gives a successor its own cost and check. A profile keeps neither of a runner-up, so they are looked up in
// the measurements of its race. Only the winner that it replaces was sanitized.
void take_own_findings(Profile& successor, const Catalog& catalog, bool has_cost) {
  std::optional<Assurance>& assurance = successor.assurance;
  if (assurance) {
    assurance->check.reset();
    assurance->sanitizing = {.remark = "it has taken the place of a winner that proved wrong"};
  }
  for (const Measurements& measured : catalog.measurements) {
    if (measured.sizes != successor.sizes || measured.source_hash != successor.source_hash ||
        measured.device.device_class() != successor.device.device_class()) {
      continue;
    }
    const Measurements::Entry* entry = entry_for(successor.config, measured);
    if (entry == nullptr) continue;
    if (has_cost && !successor.timing.cost) successor.timing.cost = entry->cost;
    if (assurance && entry->check && source_changes(catalog, measured).empty())
      assurance->check = *entry->check;
  }
}

}  // namespace

WrongResults::WrongResults(const Catalog& catalog, Descriptor asking)
    : catalog_(catalog), asking_(std::move(asking)) {
  // A recording has no source, so its failures say nothing about this one.
  for (const Measurements& measured : catalog.measurements) {
    if (!measured.source_hash.exists()) continue;
    for (const Measurements::Entry& entry : measured.entries) {
      if (entry.status != Status::kWrongResult) continue;
      if (entry.hazard && catalog.problem && catalog.problem->allowed_hazards.contains(*entry.hazard))
        continue;
      const bool is_hazard = entry.hazard && is_of_current_code(catalog, measured);
      if (is_hazard || speaks_for_asking(measured))
        wrong_[config_key(entry.config)].push_back({&measured, is_hazard});
    }
  }

  if (wrong_.empty()) return;
  for (const Measurements& measured : catalog.measurements) {
    if (!measured.source_hash.exists() || !measured.verified || !source_changes(catalog, measured).empty())
      continue;
    for (const Measurements::Entry& entry : measured.entries) {
      if (entry.is_checked) checks_[config_key(entry.config)].push_back(&measured);
    }
  }
}

const Measurements* WrongResults::find(const Config& config, Use use,
                                       const SourceHash& earlier_source) const {
  if (wrong_.empty()) return nullptr;
  const std::string key = config_key(config);
  const auto found = wrong_.find(key);
  if (found == wrong_.end()) return nullptr;
  const auto checks = checks_.find(key);
  for (const Evidence& evidence : found->second) {
    const Measurements* wrong = evidence.measured;
    if (wrong->source_hash != catalog_.source_hash && wrong->source_hash != earlier_source) continue;
    const auto overrules_it = [&](const Measurements* check) { return overrules(*check, evidence, use); };
    const bool is_overruled = checks != checks_.end() && std::ranges::any_of(checks->second, overrules_it);
    if (!is_overruled && !is_ruled_out_there(config, *wrong)) return wrong;
  }
  return nullptr;
}

bool WrongResults::is_ruled_out_there(const Config& config, const Measurements& wrong) const {
  const auto name = &Sizes::value_type::first;
  if (!catalog_.problem || !std::ranges::equal(wrong.sizes, catalog_.main_size, {}, name, name)) return false;
  const Fit fit(*catalog_.problem, wrong.sizes, wrong.device);
  return fit.is_of_problem(config) && !fit.allows(config);
}

bool WrongResults::overrules(const Measurements& check, const Evidence& evidence, Use use) const {
  const Measurements& wrong = *evidence.measured;
  if (evidence.is_hazard)
    return !source_changes(catalog_, wrong).empty() && check.device.realm() == wrong.device.realm();
  if (!speaks_for_asking(check)) return false;

  // Any check with the current problem overrules a wrong result from before the problem changed.
  if (!source_changes(catalog_, wrong).empty()) return true;

  // A check on another model counts only if that is the asking model, and the answer is not borrowed.
  if (!is_one_model(check.device, wrong.device)) {
    return use == Use::kOnOwnResults && is_one_model(check.device, asking_) &&
           !is_one_model(wrong.device, asking_);
  }

  // On the same device class, the check must be at the same size and no older. On another class of that
  // model, such as another driver, it must be no older or on the asking class, and the wrong result must not
  // be on the asking class.
  const std::string wrong_class = wrong.device.device_class();
  const bool is_newer = check.measured_at >= wrong.measured_at;
  if (check.device.device_class() == wrong_class) return is_newer && check.sizes == wrong.sizes;
  return wrong_class != asking_.device_class() &&
         (is_newer || check.device.device_class() == asking_.device_class());
}

std::string WrongResults::describe(const Measurements& wrong, const Config& config) {
  const Measurements::Entry* entry = entry_for(config, wrong);
  const std::string hazard =
      entry != nullptr && entry->hazard
          ? fmt::format(" ({})", hazard_names().at(static_cast<size_t>(*entry->hazard)))
          : "";
  return fmt::format("it gave a wrong result{}{} on {}", hazard,
                     wrong.sizes.empty() ? "" : " when tuned at " + to_string(wrong.sizes),
                     wrong.device.model);
}

std::vector<Disqualification> replace_wrong_winners(Catalog& catalog) {
  std::map<std::string, WrongResults> by_class;
  std::vector<Disqualification> replaced;
  std::vector<Profile> profiles;
  for (Profile& profile : catalog.profiles) {
    const WrongResults& wrong =
        by_class.try_emplace(profile.device.device_class(), catalog, profile.device).first->second;
    // A stale profile stays, as its problem may come back. No application uses it, and choose() skips it.
    const Measurements* evidence =
        !profile.source_hash.exists() || !source_changes(catalog, profile).empty()
            ? nullptr
            : wrong.find(profile.config, WrongResults::Use::kOnOwnResults, profile.source_hash);
    if (evidence == nullptr) {
      profiles.push_back(std::move(profile));
      continue;
    }

    std::optional<Profile> successor = successor_of(profile, wrong);
    if (successor) take_own_findings(*successor, catalog, profile.timing.cost.has_value());
    if (successor) profiles.push_back(*successor);
    std::string reason = WrongResults::describe(*evidence, profile.config);
    replaced.push_back({std::move(profile), std::move(reason), std::move(successor)});
  }
  catalog.profiles = std::move(profiles);
  return replaced;
}

}  // namespace tunefarm
