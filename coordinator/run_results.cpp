// What a run shows: its progress, its best so far, and its profile.
#include <fmt/core.h>

#include <algorithm>

#include "common/wire/convert.h"
#include "coordinator/run.h"

namespace tunefarm {

void Run::show_leader() {
  const std::optional<double> best_ms = ledger_.best_ms();
  if (best_ms == shown_best_ms_) return;
  shown_best_ms_ = best_ms;
  std::optional<wire::Leader>& record = context_.batch.leaders[{setup_.problem.name, setup_.id}];
  record.reset();
  if (!best_ms) return;
  Profile profile = profile_of({*ledger_.leader(), {*best_ms, *best_ms, *best_ms, {}}});
  profile.checked_sizes = {setup_.sizes};
  *record.emplace().mutable_profile() = to_wire(profile);
  *record->mutable_main_size() = to_wire(setup_.problem.main_size);
}

Profile Run::profile_of(const Ledger::Standing& winner) const {
  const Problem& problem = setup_.problem;
  Profile profile;
  profile.name = problem.name;
  profile.source_hash = source_hash();
  profile.problem_hash = problem.hash;
  profile.campaign = setup_.campaign;
  profile.device = setup_.device;
  profile.sizes = setup_.sizes;
  profile.config = config_of(winner.trial);
  profile.check_key = check_key(profile.config);
  profile.timing = winner.timing;
  profile.verified = problem.verified && !setup_.device.is_replay();
  profile.checked_sizes = sizes_to_check(profile.config);
  if (problem.flops) profile.flops = problem.flops->number(scope_of(setup_.sizes));
  if (problem.bytes) profile.bytes = problem.bytes->number(scope_of(setup_.sizes));
  profile.finished_at = static_cast<int64_t>(context_.now);
  return profile;
}

// A short campaign must not undo a long one: the stored profile stays where it is faster, was measured and
// checked as ours would be, and this run has neither raced nor failed it.
void Run::publish() {
  const Problem& problem = setup_.problem;
  const std::vector<Ledger::Standing> standings = ledger_.standings();
  context_.commit();  // another run may have published in this step
  const std::optional<Profile> stored =
      context_.store.find_profile(problem.name, source_hash(), setup_.device, setup_.sizes);
  const std::optional<Point> point = stored ? space_.point_of(stored->config) : std::nullopt;
  const size_t trial =
      point ? static_cast<size_t>(std::ranges::find(search_->points(), *point) - search_->points().begin())
            : 0;
  const bool comparable = point && space_.contains(*point) && check_key(stored->config) == stored->check_key;
  const bool tried = point && ledger_.is_measured(trial);
  const bool failed =
      tried && ledger_.status(trial) != Status::kOk && ledger_.status(trial) != Status::kTimeout;
  profile_note_.clear();
  context_.batch.leaders[{problem.name, setup_.id}].reset();
  if (standings.empty()) {
    if (failed) context_.batch.withdrawn_profiles.push_back(*stored);
    return;
  }

  wire::CurrentSource current;
  current.set_source_hash(source_hash());
  *current.mutable_main_size() = to_wire(problem.main_size);
  context_.batch.current_sources.emplace_back(problem.name, std::move(current));
  const bool raced = tried && std::ranges::count(standings, trial, &Ledger::Standing::trial) > 0;
  if (stored && stored->verified && !problem.verified) {
    profile_note_ = "the stored profile stays: it is verified, and this campaign's winner is not";
  } else if (comparable && !setup_.fresh && !failed && !raced &&
             stored->timing.time_ms < standings[0].timing.time_ms) {
    profile_note_ = fmt::format("the stored profile stays: an earlier campaign's winner took {:.4g} ms",
                                stored->timing.time_ms);
  } else if (!comparable || stored->timing.samples_ms != standings[0].timing.samples_ms) {
    context_.batch.profiles.push_back(profile_of(standings[0]));
  }
}

wire::Progress::Run Run::progress() const {
  wire::Progress::Run run;
  run.set_id(setup_.id);
  *run.mutable_device() = to_wire(setup_.device);
  *run.mutable_sizes() = to_wire(setup_.sizes);
  run.set_done(ledger_.done() - ledger_.voided().size());
  run.set_failed(ledger_.failed());
  const wire::Budget& budget = *std::ranges::max_element(budgets_, {}, [](const wire::Budget& each) {
    return std::pair(each.has_trials() ? each.trials() : UINT64_MAX,
                     each.has_seconds() ? each.seconds() : INFINITY);
  });
  const Count planned =
      std::min(space_size_, budget.has_trials() ? static_cast<Count>(budget.trials()) : space_size_);
  if ((budget.has_trials() || !(budget.has_seconds() || budget.has_patience())) && planned < 0x1p63L) {
    run.set_planned(std::max(begun_, static_cast<size_t>(planned)));
  }
  if (const std::optional<double> best = ledger_.best_ms())
    run.set_best_ms(finished_ ? ledger_.standings().at(0).timing.time_ms : *best);
  run.set_spent_s(spent_s());
  if (budget.has_seconds()) run.set_time_budget_s(budget.seconds());
  run.set_busy(static_cast<uint32_t>(leases_));
  if (find_strategy(setup_.search.strategy).adaptive)
    run.set_window(static_cast<uint32_t>(setup_.search.window));
  run.set_finals(search_is_over());
  run.set_log_length(ledger_.log_length());
  run.set_finished(finished_);
  run.mutable_prior()->Add(prior_summary_.begin(), prior_summary_.end());
  for (const std::string& note : {opening_.note, profile_note_}) {
    if (!note.empty()) run.add_notes(note);
  }
  constexpr int kMostNotes = 20;
  for (const auto& [worker, quarantine] : audit_.quarantines()) {
    if (run.notes_size() == kMostNotes) break;
    run.add_notes(fmt::format("{} was put in quarantine, and {} of its results taken back: {}", worker,
                              quarantine.first, quarantine.second));
  }
  if (is_unsteady_) {
    run.add_notes("configurations that passed fail at times on every worker: the kernel may have a race");
  }
  return run;
}

}  // namespace tunefarm
