#include "coordinator/run/leaderboard.h"

#include "common/wire/convert.h"
#include "db/run_assurance.h"
#include "problem/verification.h"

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
