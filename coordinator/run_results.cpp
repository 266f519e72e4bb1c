// What a run shows: its progress, its best so far, and its standings.
#include <fmt/core.h>

#include <algorithm>

#include "common/wire/convert.h"
#include "coordinator/run.h"
#include "problem/verification.h"

namespace tunefarm {

void Run::show_leader() {
  const std::optional<double> best_ms = run_log_.best_ms();
  if (best_ms == shown_best_ms_) return;
  shown_best_ms_ = best_ms;
  std::optional<wire::Leader>& record = context_.batch.leaders[{setup_.problem.name, setup_.id}];
  record.reset();
  if (!best_ms) return;
  Profile profile = profile_of({*run_log_.leader(), {*best_ms, *best_ms, *best_ms, {}}});
  if (!setup_.device.is_simulated()) profile.checked_sizes = {setup_.sizes};
  *record.emplace().mutable_profile() = to_wire(profile);
  *record->mutable_main_size() = to_wire(setup_.problem.main_size);
}

Profile Run::profile_of(const RunLog::Standing& winner) const {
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
  profile.config = config_of(winner.trial);
  profile.check_key = check_key(profile.config);
  profile.timing = winner.timing;
  profile.verified = problem.verified && !setup_.device.is_replay();
  profile.checked_sizes = sizes_to_check(profile.config);
  if (setup_.device.is_simulated()) {
    const std::optional<wire::Outcome> check = stored_outcome(profile.check_key);
    profile.checked_sizes =
        check ? from_wire(*check).analysis.value_or(Analysis()).verified_sizes : std::vector<Sizes>();
  }
  if (problem.flops) profile.flops = problem.flops->number(scope_of(setup_.sizes));
  if (problem.bytes) profile.bytes = problem.bytes->number(scope_of(setup_.sizes));
  profile.finished_at = static_cast<int64_t>(context_.now);
  return profile;
}

std::vector<Profile> Run::standings() const {
  std::vector<Profile> profiles;
  for (const RunLog::Standing& standing : run_log_.standings()) profiles.push_back(profile_of(standing));
  return profiles;
}

std::optional<Outcome> Run::result_of(const Config& config) const {
  size_t trial = 0;
  if (!search_) {
    const std::string key = config_key(config);
    while (trial < entered_ && config_key(config_of(trial)) != key) ++trial;
  } else if (const std::optional<Point> point = space_.point_of(config)) {
    trial = static_cast<size_t>(std::ranges::find(search_->points(), *point) - search_->points().begin());
  } else {
    return std::nullopt;
  }
  if (!run_log_.stands(trial)) return std::nullopt;
  if (const auto open = run_log_.open_failures().find(trial); open != run_log_.open_failures().end())
    return open->second;
  Outcome outcome{.status = run_log_.status(trial)};
  if (outcome.ok()) outcome.timing = {.time_ms = run_log_.time_ms(trial)};
  for (const RunLog::Standing& standing : run_log_.standings()) {
    if (standing.trial == trial) outcome.timing->time_ms = standing.timing.time_ms;
  }
  return outcome;
}

wire::Progress::Run Run::progress() const {
  wire::Progress::Run run;
  run.set_id(setup_.id);
  *run.mutable_device() = to_wire(setup_.device);
  *run.mutable_sizes() = to_wire(setup_.sizes);
  run.set_done(run_log_.done() - run_log_.voided().size());
  run.set_failed(run_log_.failed());
  const wire::Budget& budget = *std::ranges::max_element(budgets_, {}, [](const wire::Budget& each) {
    return std::pair(each.has_trials() ? each.trials() : UINT64_MAX,
                     each.has_seconds() ? each.seconds() : INFINITY);
  });
  const Count planned =
      std::min(space_size_, budget.has_trials() ? static_cast<Count>(budget.trials()) : space_size_);
  if (!search_) {
    run.set_planned(run_log_.candidates().size());
  } else if ((budget.has_trials() || !(budget.has_seconds() || budget.has_patience())) && planned < 0x1p63L) {
    run.set_planned(std::max(begun_, static_cast<size_t>(planned)));
  }
  if (const std::optional<double> best = run_log_.best_ms())
    run.set_best_ms(finished_ ? run_log_.standings().at(0).timing.time_ms : *best);
  run.set_spent_s(spent_s());
  if (search_ && budget.has_seconds()) run.set_time_budget_s(budget.seconds());
  run.set_busy(static_cast<uint32_t>(leases_));
  if (search_ && find_strategy(setup_.search.strategy).adaptive)
    run.set_window(static_cast<uint32_t>(setup_.search.window));
  run.set_finals(search_is_over());
  run.set_log_length(run_log_.log_length());
  run.set_finished(finished_);
  run.mutable_prior()->Add(prior_summary_.begin(), prior_summary_.end());
  if (search_ && !opening_.note.empty()) run.add_notes(opening_.note);
  constexpr int kMaxNotes = 20;
  for (const auto& [worker, quarantine] : history_.quarantines()) {
    if (run.notes_size() == kMaxNotes) break;
    run.add_notes(fmt::format("{} was put in quarantine, and {} of its results taken back: {}", worker,
                              quarantine.first, quarantine.second));
  }
  if (is_unsteady_) {
    run.add_notes("configurations that passed fail at times on every worker: the kernel may have a race");
  }
  return run;
}

}  // namespace tunefarm
