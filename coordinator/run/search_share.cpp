#include "coordinator/run/search_share.h"

#include "common/invariant.h"

namespace tunefarm {

SearchShare::Turn SearchShare::turn(bool is_worth_more) const {
  if (is_exhausted_) return Turn::kClosed;
  if (source_.is_replaying()) return Turn::kReplay;

  const size_t trial = source_.proposed();
  const Budget::Request request{trial, journal_.results().last_improvement(), is_worth_more};
  if (trial == RunLog::kBaselineTrial || budget_.allows(request)) return Turn::kOpen;
  const bool lacks_only_patience = budget_.allows({trial, /*last_improvement=*/trial, is_worth_more});
  if (lacks_only_patience && dispatcher_.has_open_trials()) return Turn::kUndecided;
  return budget_.allows_but_for_time(request) ? Turn::kOutOfTime : Turn::kClosed;
}

void SearchShare::propose(Sweep& sweep, size_t size) {
  is_exhausted_ = !sweep.propose(size, source_.logged_point());
  if (is_exhausted_) return;
  source_.add_trial(sweep.points(size).back());
  ensure(dispatcher_.admit_next(), "a search's trials are admitted as they are proposed");
}

void SearchShare::log_slow_compile(size_t trial, double at_least_ms) {
  journal_.append(slow_compile_entry(trial, at_least_ms));
}

// Logs an empty entry once the time has run out. Every entry holds the time that was spent, so without this
// one a resumed run would find some of it left.
void SearchShare::set_pace(double pace) {
  budget_.set_pace(pace);
  if (!budget_.has_time() && budget_.has_time_after(journal_.results().spent_s())) journal_.append({});
}

}  // namespace tunefarm
