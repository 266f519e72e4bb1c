// What follows the search: repeats, a qualifying round, the finalists' checks, and their race.
#include <algorithm>

#include "common/wire/convert.h"
#include "coordinator/run.h"

namespace tunefarm {

// True where it has added to the log.
bool Run::advance_finals() {
  to_repeat_.clear();
  to_check_.clear();
  to_race_.clear();
  closing_ = false;
  if (!search_is_over() || racing_) return false;
  if (exclude_a_wrong_racer()) return true;
  const std::vector<size_t> finalists = run_log_.finalists();
  if (!run_log_.has_had_qualifier() && run_log_.standings().empty()) {
    const DriftMonitor::Verdict& verdict = drift_.verdict(run_log_);
    std::ranges::copy_if(verdict.to_repeat, std::back_inserter(to_repeat_),
                         [&](size_t trial) { return !repeating_.contains(trial); });
    if (!to_repeat_.empty() || !repeating_.empty()) return false;
    const auto is_finalist = [&](size_t trial) { return std::ranges::count(finalists, trial) > 0; };
    if (search_ && !std::ranges::all_of(verdict.contenders, is_finalist)) {
      to_race_ = verdict.contenders;
      is_qualifier_next_ = true;
      return false;
    }
  }
  const std::vector<size_t> racers = run_log_.racers();
  for (const size_t trial : racers) {
    if (!needs_check(trial) || checking_.contains(trial)) continue;
    const bool is_new = looked_up_.insert(trial).second && !run_log_.is_checked(trial);
    if (const std::optional<wire::Outcome> stored =
            is_new ? reusable(check_key(config_of(trial))) : std::nullopt) {
      log_checked(trial, *stored, true);
      return true;
    }
    to_check_.insert(trial);
  }
  if (!to_check_.empty() || !checking_.empty()) return false;
  if (run_log_.needs_race()) {
    to_race_ = racers;
    if (setup_.first_holds) std::ranges::sort(to_race_);
    is_qualifier_next_ = false;
    return false;
  }
  const Closing closing = close_accounts();
  closing_ = closing == Closing::kWaiting;
  if (closing == Closing::kDone) {
    if (search_) context_.batch.leaders[{setup_.problem.name, setup_.id}].reset();
    finished_ = true;
  }
  return closing == Closing::kReopened;
}

// True where it has found one, whose place the next trial then takes.
bool Run::exclude_a_wrong_racer() {
  for (const size_t trial : setup_.excluded.empty() ? std::vector<size_t>() : run_log_.racers()) {
    const auto reason = setup_.excluded.find(config_key(config_of(trial)));
    if (reason == setup_.excluded.end() || checking_.contains(trial)) continue;
    wire::LogEntry entry;
    wire::LogEntry::Checked& checked = *entry.mutable_checked();
    checked.set_trial(trial);
    checked.set_reused(true);
    checked.set_is_exclusion(true);
    *checked.mutable_outcome() = to_wire(failure(Status::kWrongResult, reason->second));
    log(std::move(entry));
    return true;
  }
  return false;
}

// A longer campaign is worth a longer wait. A second try gets none, as it may have been to blame; and other
// objectives do not follow its time.
void Run::add_canary(Job& job, const std::string& worker, double share_of_campaign) const {
  constexpr double kMaxPatienceSeconds = 60;
  const auto is_retried = [&](size_t trial) { return !history_.retries(trial).empty(); };
  if (!drift_.trial() || std::ranges::any_of(job.trials, is_retried) || !setup_.problem.ranks_by_time())
    return;
  job.canary = drift_.trial();
  wire::Task::Canary& canary = *job.task.mutable_canary();
  *canary.mutable_config() = to_wire(config_of(*job.canary));
  if (const std::optional<double> max_ms =
          share_of_campaign > 0 ? drift_.max_quiet_ms(host_device_of(worker)) : std::nullopt) {
    const double jitter_ms = setup_.device.type == "cpu" ? 0.05 : 0.002;
    canary.set_max_ms(*max_ms + jitter_ms);
    canary.set_patience_s(std::min(share_of_campaign * spent_s(), kMaxPatienceSeconds));
  }
}

bool Run::may_race_on(const std::string& worker) {
  if (!failed_racer_.empty()) return worker != failed_racer_ || !has_several_workers();
  const std::set<std::string>& slow = drift_.verdict(run_log_).slow_host_devices;
  return !slow.contains(host_device_of(worker)) || !workers_.has_other_host_device(device_class_, slow);
}

std::optional<Job> Run::choose_finals_job(const std::string& worker) {
  constexpr double kShareOfARepeat = 0.005;
  const double share_of_a_race = is_qualifier_next_ ? 0.04 : 0.08;
  if (!to_repeat_.empty()) {
    Job job = job_for(wire::Task::MEASURE, {to_repeat_[0]});
    job.is_repeat = true;
    repeating_.insert(to_repeat_[0]);
    add_canary(job, worker, kShareOfARepeat);
    return job;
  }
  for (const size_t trial : to_check_) {
    if (is_for_another(trial, worker)) continue;
    checking_.insert(trial);
    return job_for(wire::Task::CHECK, {trial});
  }
  if (to_race_.empty() || !may_race_on(worker)) return std::nullopt;
  racing_ = true;
  Job job = job_for(wire::Task::RACE, to_race_);
  job.task.set_places(is_qualifier_next_ ? RunLog::kFinalists : 0);
  job.task.set_first_holds(setup_.first_holds && to_race_[0] == 0);
  job.task.set_contest_s(std::clamp(share_of_a_race / 2 * spent_s(), search_ ? 0.5 : 2.0, 60.0));
  add_canary(job, worker, share_of_a_race);
  return job;
}

void Run::log_race(const Job& job, const wire::Answer& answer, const std::string& worker) {
  const bool is_qualifier = job.task.places() > 0;
  wire::LogEntry entry;
  wire::LogEntry::Raced& raced = is_qualifier ? *entry.mutable_qualifier() : *entry.mutable_raced();
  raced.set_worker(worker);
  raced.set_at(static_cast<int64_t>(context_.now));
  raced.set_is_ranked(!answer.order().empty());
  raced.set_never_settled(answer.never_settled());
  for (int place = 0; place < answer.outcomes_size(); ++place) {
    const int config = raced.is_ranked() ? static_cast<int>(answer.order(place)) : place;
    raced.add_trials(job.trials[static_cast<size_t>(config)]);
    *raced.add_timings() = bounded(answer.outcomes(config)).timing();
    if (std::ranges::count(answer.ties(), config) > 0)
      raced.add_ties(job.trials[static_cast<size_t>(config)]);
  }
  has_raced_ = has_raced_ || !is_qualifier;
  log(std::move(entry));
}

}  // namespace tunefarm
