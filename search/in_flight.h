#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "search/evidence.h"

namespace tunefarm {

// The trials of a sweep whose results it has not taken in, and the rule that says when each is due. That
// depends on the proposals and on compile times alone, so a result that arrives early changes nothing.
//
// A program's first trial is due once a window of programs has been proposed, counting itself. If its compile
// proves slow, it gets another window, and so on. A later trial of a program needs no compile. It is due
// after a fixed number of trials, but not before the first.
class InFlight {
 public:
  // The trial whose result the next proposal depends on.
  struct Wait {
    TrialId trial;
    // If its compile is known to take longer than this, the search goes on without its result for a while.
    std::optional<double> patience_ms;
  };
  // Gives the window after a number of programs.
  using Window = std::function<size_t(size_t programs)>;
  using Receiver = std::function<void(TrialId, const Observation&)>;

  InFlight(Window window, size_t sizes) : window_(std::move(window)), sizes_(sizes) {}

  // Returns how many programs may be in flight now, beside the slow ones.
  [[nodiscard]] size_t window() const { return window_(programs_.size()); }

  // Adds a trial that was just proposed. Programs are numbered from 0 in the order of their first trials.
  void add(TrialId trial, size_t program);
  // Passes each result that is due to `receive`, and stops at the first that is missing.
  std::optional<Wait> take_due(const Evidence& evidence, const Receiver& receive);

 private:
  struct Program {
    TrialId first_trial;
    double waited_ms = 0;  // the time that its compile has been found to pass
    bool is_taken_in = false;
    std::vector<TrialId> overdue;  // later trials that only wait for the first
  };
  // A trial's place in a queue, with the numbers of programs and of trials that were proposed before it.
  struct Ticket {
    TrialId trial;
    size_t program;
    size_t programs_before;
    size_t trials_before;
  };

  [[nodiscard]] bool is_first_trial_due(const Ticket& ticket) const;
  [[nodiscard]] bool is_later_trial_due(const Ticket& ticket) const;
  [[nodiscard]] std::optional<double> patience_for(const Program& program) const;
  void note_compile(double compile_ms);
  std::optional<Wait> take_first_trials(const Evidence& evidence, const Receiver& receive);
  void collect_later_trials();

  Window window_;
  size_t sizes_;
  size_t trials_ = 0;
  std::vector<Program> programs_;
  std::deque<Ticket> first_trials_;
  std::deque<Ticket> later_trials_;
  std::deque<TrialId> due_later_trials_;
  std::deque<double> recent_compiles_ms_;
};

}  // namespace tunefarm
