#include "coordinator/publish.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/wire/convert.h"

namespace tunefarm {
namespace {

template <class Record>
bool is_same_variant(const Record& record, const Profile& profile) {
  return config_key(record.config) == config_key(profile.config);
}

// Returns the winner with the next few as its runners-up. The replaced winner is among them at whatever place
// it finished.
Profile with_runners_up(const std::vector<Profile>& standings, const std::optional<Profile>& replaced) {
  Profile winner = standings[0];
  for (size_t place = 1; place < standings.size(); ++place) {
    const Profile& runner_up = standings[place];
    if (place < RunLog::kFinalists || (replaced && is_same_variant(runner_up, *replaced)))
      winner.runners_up.push_back({runner_up.config, runner_up.timing.time_ms});
  }
  return winner;
}

// Records the run's source as the problem's current one.
void make_current(const RunSetup& setup, StoreWriter& store) {
  wire::CurrentSource current;
  current.set_source_hash(source_hash_of(setup.problem, setup.device).stored());
  current.set_problem_hash(setup.problem.hash);
  *current.mutable_main_size() = to_wire(setup.problem.main_size);
  store.put_current_source(setup.problem.name, current);
}

bool is_current_source(const RunSetup& setup, StoreReader& store) {
  const std::optional<wire::CurrentSource> current = store.current_source(setup.problem.name);
  return current && !setup.device.is_replay() && source_in(*current) == setup.problem.source_hash;
}

// Returns why a run's result rules out a configuration that once took `usual_ms`, if it does. A timeout
// counts only if the limit left room for that time.
std::optional<std::string> failure_in(const Run& run, const Config& config, double usual_ms) {
  const std::optional<Outcome> result = run.leaderboard().result_of(config);
  if (!result || result->ok()) return std::nullopt;
  if (result->status == Status::kTimeout &&
      1000 * result->launch_limit_s.value_or(0) < kSlowFactor * usual_ms)
    return std::nullopt;
  return fmt::format("it failed with {}", to_string(result->status));
}

// Returns why the configuration cannot run on the run's device at its size, if it cannot.
std::optional<std::string> misfit_of(const Config& config, const RunSetup& setup) {
  return Fit(setup.problem, setup.sizes, setup.device).why_not(config);
}

Publication withdraw(const Profile& stored, const std::string& reason, Context& context) {
  context.store.add_to_history(retired_record(stored, static_cast<int64_t>(context.now), reason));
  context.store.erase_profile(stored);
  return {.note = "the stored profile is withdrawn: " + reason};
}

// A suspect default says nothing against the variants that differ from it, but whatever agrees with it can no
// longer be trusted.
Publication withdraw_if_suspect(const Run& run, const std::optional<Profile>& stored, Context& context) {
  const std::optional<Outcome> result = stored ? run.leaderboard().result_of(stored->config) : std::nullopt;
  if (!result || !result->ok()) return {};
  return withdraw(*stored, "it agrees with the default, against most other variants", context);
}

// Returns whether the winner's check shows that the stored time cannot be reached either.
bool shares_doubt(const Profile& winner, const Profile& stored) {
  const Assurance& assurance = winner.assurance.value();
  return assurance.doubt && stored.timing.time_ms < assurance.check.value().floor.value().time_ms;
}

bool has_other_checks(const Profile& winner, const Profile& stored) {
  const auto assurance_bytes = [](const Profile& profile) {
    return to_wire(profile.assurance.value_or(Assurance())).SerializeAsString();
  };
  return winner.check_key != stored.check_key || winner.recipe_hash != stored.recipe_hash ||
         winner.verification != stored.verification || assurance_bytes(winner) != assurance_bytes(stored);
}

}  // namespace

bool is_stored_as(const Profile& winner, const Profile& stored) {
  return is_same_variant(winner, stored) && winner.timing.time_ms == stored.timing.time_ms &&
         winner.timing.cost == stored.timing.cost;
}

Publication publish(const Run& run, Context& context) {
  const RunSetup& setup = run.setup();
  const std::vector<Profile> standings = run.leaderboard().standings();
  const auto now = static_cast<int64_t>(context.now);
  Transaction& store = context.store;
  const std::optional<Profile> stored = store.find_profile(
      setup.problem.name, source_hash_of(setup.problem, setup.device), setup.device, setup.sizes);
  if (run.run_log().suspicion()) return withdraw_if_suspect(run, stored, context);
  std::optional<std::string> fault =
      stored ? failure_in(run, stored->config, stored->timing.time_ms) : std::nullopt;

  // Without a winner, the stored profile is withdrawn only if it failed in this run.
  if (standings.empty()) {
    // The same source has failed this run's checks, so results that passed only earlier checks become stale.
    if (run.run_log().has_wrong_result() && is_current_source(setup, store)) make_current(setup, store);
    return fault ? withdraw(*stored, *fault, context) : Publication();
  }

  make_current(setup, store);
  Profile winner = with_runners_up(standings, stored);
  winner.assurance = run.leaderboard().assurance();
  const bool is_stored_a_rival = stored && !fault && !misfit_of(stored->config, setup);
  winner.cut_short_after = run.leaderboard().cut_short_after(is_stored_a_rival ? stored : std::nullopt);
  if (!stored) {
    store.put_profile(winner);
    return {};
  }
  if (stored->verified && !winner.verified && !shares_doubt(winner, *stored))
    return {.note = "the stored profile stays: it is verified, and this campaign's winner is not"};

  // If the stored configuration has won again, its profile is refreshed after a new race or other checks.
  const bool is_news = run.has_raced_since(stored->finished_at);
  if (is_same_variant(winner, *stored)) {
    const bool has_defended = setup.candidates && stored->campaign != setup.campaign;
    if (has_defended) winner.campaign = stored->campaign;
    if (!is_news && !has_other_checks(winner, *stored) && winner.cut_short_after == stored->cut_short_after)
      return {.needs_review = !is_stored_as(winner, *stored)};
    store.put_profile(winner);
    return {};
  }

  // Another configuration replaces the stored one only if that has failed, no longer fits, or has lost a new
  // race.
  if (!fault) fault = misfit_of(stored->config, setup);
  const auto beaten =
      std::ranges::find_if(standings, [&](const Profile& each) { return is_same_variant(each, *stored); });
  if (!fault && (beaten == standings.end() || !is_news)) {
    return {true, fmt::format(
                      "the stored profile stays ({}): this campaign's winner has not beaten it side by side",
                      in_brief(stored->config))};
  }
  if (!fault) {
    fault = fmt::format("it took {} side by side with a winner of {}", to_string(beaten->timing),
                        to_string(winner.timing));
  }
  store.add_to_history(retired_record(*stored, now, *fault));
  store.put_profile(winner);
  if (stored->campaign == setup.campaign) return {};
  return {.note = fmt::format("the stored profile ({}) is replaced: {}", in_brief(stored->config), *fault)};
}

}  // namespace tunefarm
