#include "search/in_flight.h"

#include <algorithm>
#include <utility>

#include "common/invariant.h"

namespace tunefarm {

void InFlight::add(TrialId trial, size_t program) {
  ensure(program <= programs_.size(), "programs are numbered in the order of their first trials");
  const Ticket ticket{trial, program, programs_.size(), trials_++};
  if (program == programs_.size()) {
    programs_.push_back({trial});
    first_trials_.push_back(ticket);
  } else {
    later_trials_.push_back(ticket);
  }
}

std::optional<InFlight::Wait> InFlight::take_due(const Evidence& evidence, const Receiver& receive) {
  if (const std::optional<Wait> wait = take_first_trials(evidence, receive)) return wait;
  collect_later_trials();
  for (; !due_later_trials_.empty(); due_later_trials_.pop_front()) {
    const TrialId trial = due_later_trials_.front();
    const Observation* result = evidence.result_of(trial);
    if (result == nullptr) return Wait{trial, std::nullopt};
    receive(trial, *result);
  }
  return std::nullopt;
}

// A first trial is due after a window of programs, or after a window of trials at every size. Without the
// second rule, a search that proposes no new program would never see the results of its last ones.
bool InFlight::is_first_trial_due(const Ticket& ticket) const {
  return programs_.size() - ticket.programs_before >= window() ||
         trials_ - ticket.trials_before >= window() * sizes_;
}

// A later trial is due after a window of trials, and a few more for each other size, so that a device can
// take several of one size in a row.
bool InFlight::is_later_trial_due(const Ticket& ticket) const {
  constexpr size_t kTrialsOfEachSize = 4;
  return trials_ - ticket.trials_before >= window() + kTrialsOfEachSize * (sizes_ - 1);
}

// Returns the compile time beyond which the program gets another window. There is none until a compile time
// is known.
std::optional<double> InFlight::patience_for(const Program& program) const {
  constexpr double kMediansOfPatience = 1.25;
  constexpr double kMinPatienceMs = 250;  // so that the noise in tiny compiles steers nothing
  if (recent_compiles_ms_.empty()) return std::nullopt;
  std::vector<double> times(recent_compiles_ms_.begin(), recent_compiles_ms_.end());
  const auto median = times.begin() + std::ssize(times) / 2;
  std::nth_element(times.begin(), median, times.end());
  return program.waited_ms + std::max(kMediansOfPatience * *median, kMinPatienceMs);
}

void InFlight::note_compile(double compile_ms) {
  constexpr size_t kRecentCompiles = 63;
  recent_compiles_ms_.push_back(compile_ms);
  if (recent_compiles_ms_.size() > kRecentCompiles) recent_compiles_ms_.pop_front();
}

std::optional<InFlight::Wait> InFlight::take_first_trials(const Evidence& evidence, const Receiver& receive) {
  for (; !first_trials_.empty() && is_first_trial_due(first_trials_.front()); first_trials_.pop_front()) {
    const Ticket ticket = first_trials_.front();
    Program& program = programs_[ticket.program];
    const std::optional<double> patience_ms = patience_for(program);
    const Observation* result = evidence.result_of(ticket.trial);
    const std::optional<double> compile_ms =
        result != nullptr ? result->compile_ms : evidence.compiles_for_over_ms(ticket.trial);

    if (patience_ms && compile_ms && *compile_ms > *patience_ms) {
      // The bound counts towards the median, so that one quick compile does not make all others slow.
      program.waited_ms = *patience_ms;
      note_compile(*patience_ms);
      first_trials_.push_back({ticket.trial, ticket.program, programs_.size(), trials_});
    } else if (result != nullptr) {
      if (compile_ms) note_compile(*compile_ms);
      receive(ticket.trial, *result);
      program.is_taken_in = true;
      for (const TrialId later : std::exchange(program.overdue, {})) due_later_trials_.push_back(later);
    } else {
      return Wait{ticket.trial, patience_ms};
    }
  }
  return std::nullopt;
}

void InFlight::collect_later_trials() {
  for (; !later_trials_.empty() && is_later_trial_due(later_trials_.front()); later_trials_.pop_front()) {
    const Ticket& ticket = later_trials_.front();
    Program& program = programs_[ticket.program];
    if (program.is_taken_in) {
      due_later_trials_.push_back(ticket.trial);
    } else {
      program.overdue.push_back(ticket.trial);
    }
  }
}

}  // namespace tunefarm
