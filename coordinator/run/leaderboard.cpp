#include "coordinator/run/leaderboard.h"

#include "common/hardware/identity.h"
#include "common/wire/convert.h"
#include "db/run_assurance.h"
#include "db/run_ids.h"
#include "problem/verification.h"
#include "search/problem_space.h"

namespace tunefarm {

std::vector<Profile> Leaderboard::standings() const {
  std::vector<Profile> profiles;
  for (const RunLog::Standing& standing : results_.standings()) profiles.push_back(profile_of(standing));
  return profiles;
}

Assurance Leaderboard::assurance() const {
  const Config winner = source_.config_of(results_.standings().at(0).trial);
  return assurance_of(setup_.problem, setup_.device, setup_.sizes, results_, winner);
}

std::optional<size_t> Leaderboard::cut_short_after(const std::optional<Profile>& rival) const {
  const std::optional<size_t> trials = trials_of_search();
  // A recheck that needs no search knows as much as the search that found its leaders.
  if (!trials) {
    const std::optional<Profile> earlier = rival ? rival : newest_profile_here();
    return earlier ? earlier->cut_short_after : std::nullopt;
  }
  if (!is_next_to_nothing(*trials)) return std::nullopt;
  if (!rival) return trials;
  // The winner is no worse than its rival, and so has the credit of the fuller of their searches.
  return rival->cut_short_after ? std::max(trials, rival->cut_short_after) : std::nullopt;
}

// Returns how many trials of the campaign's search at this size have a result, or nothing if it has no
// search. Of another run's log it reads only the beginning, which is enough to tell a few from many.
std::optional<size_t> Leaderboard::trials_of_search() const {
  constexpr uint64_t kEntriesToRead = 1000;
  if (setup_.is_search()) return results_.done() - results_.voided().size();
  const std::string id =
      run_id(setup_.campaign, setup_.device.device_class(), setup_.sizes, RunKind::kSearch);
  const uint64_t length = std::min(context_.store.log_length(id), kEntriesToRead);
  if (length == 0) return std::nullopt;
  RunLog search;
  context_.store.read_log(id, length, [&](const wire::LogEntry& entry) { search.apply(entry); });
  return search.done() - search.voided().size();
}

// A module's search works on its model of costs, so few trials say nothing about it.
bool Leaderboard::is_next_to_nothing(size_t trials) const {
  constexpr size_t kFewestOfAFullSearch = 10;
  if (trials >= kFewestOfAFullSearch || setup_.problem.module()) return false;
  const Space space = space_of(setup_.problem, setup_.sizes, &setup_.device);
  return static_cast<Count>(2 * trials) < space.quick_count().value_or(INFINITY);
}

// Returns the newest profile of this model and size, whatever its source and driver.
std::optional<Profile> Leaderboard::newest_profile_here() const {
  std::optional<Profile> newest;
  for (Profile& profile : context_.store.profiles_of(setup_.problem.name)) {
    const bool is_here = profile.sizes == setup_.sizes && profile.device.realm() == setup_.device.realm() &&
                         may_be_same_model(profile.device, setup_.device);
    if (is_here && (!newest || profile.finished_at > newest->finished_at)) newest = std::move(profile);
  }
  return newest;
}

std::optional<Outcome> Leaderboard::result_of(const Config& config) const {
  const std::optional<size_t> trial = source_.find(config);
  if (!trial || !results_.stands(*trial)) return std::nullopt;
  if (const auto open = results_.open_failures().find(*trial); open != results_.open_failures().end())
    return open->second;

  Outcome outcome{.status = results_.status(*trial)};
  if (outcome.ok()) outcome.timing = {.time_ms = results_.time_ms(*trial)};
  for (const RunLog::Standing& standing : results_.standings()) {
    if (standing.trial == *trial) outcome.timing->time_ms = standing.timing.time_ms;
  }
  return outcome;
}

void Leaderboard::store_leader() {
  const std::optional<double> best_ms = results_.best_ms();
  if (best_ms == stored_best_ms_) return;
  stored_best_ms_ = best_ms;
  if (!best_ms) return erase_leader();

  // It has been verified only where it was measured.
  Profile profile = profile_of({*results_.leader(), {*best_ms, *best_ms, *best_ms, {}}});
  if (!setup_.device.is_simulated()) profile.checked_sizes = {setup_.sizes};
  wire::Leader record;
  *record.mutable_profile() = to_wire(profile);
  *record.mutable_main_size() = to_wire(setup_.problem.main_size);
  context_.store.put_leader(setup_.problem.name, setup_.id, record);
}

void Leaderboard::erase_leader() { context_.store.erase_leader(setup_.problem.name, setup_.id); }

Profile Leaderboard::profile_of(const RunLog::Standing& standing) const {
  const Problem& problem = setup_.problem;
  Profile profile;
  profile.name = problem.name;
  profile.source_hash = source_hash_of(problem, setup_.device);
  if (!setup_.device.is_replay()) {
    profile.recipe_hash = problem.recipe_hash;
    profile.verification = verification_of(problem, setup_.sizes);
  }
  profile.problem_hash = problem.hash;
  profile.campaign = setup_.campaign;
  profile.device = setup_.device;
  profile.sizes = setup_.sizes;
  profile.finished_at = static_cast<int64_t>(context_.now);

  profile.config = source_.config_of(standing.trial);
  profile.timing = standing.timing;
  if (problem.flops) profile.flops = problem.flops->number(scope_of(setup_.sizes));
  if (problem.bytes) profile.bytes = problem.bytes->number(scope_of(setup_.sizes));

  // A simulator verifies at smaller sizes than it is asked to, and says at which.
  profile.check_key = outcomes_.check_key(standing.trial);
  profile.verified = problem.verified && !setup_.device.is_replay() &&
                     !results_.is_below_floor(standing.trial, standing.timing.time_ms);
  profile.checked_sizes = sizes_to_check(setup_, profile.config);
  if (setup_.device.is_simulated()) {
    const std::optional<Outcome> check = outcomes_.find(profile.check_key);
    profile.checked_sizes = check && check->analysis ? check->analysis->verified_sizes : std::vector<Sizes>();
  }
  return profile;
}

}  // namespace tunefarm
