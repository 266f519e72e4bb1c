#pragma once

#include <optional>
#include <vector>

#include "worker/measure/race.h"

namespace tunefarm {

// One of a task's configurations, at one size, on one set of inputs.
struct Case {
  size_t config = 0;  // its place in the task
  Sizes sizes;
  uint64_t draw = 0;  // numbers the set of random inputs; a trial is measured on the first
};

// What is measured: a kernel, a user's program or a recording. A subject lives for one task, and knows how to
// build, run and verify. How often and in which order is decided by perform_task(). Any method may throw
// VariantFailure, which then is the failure of the selected case.
class Subject {
 public:
  struct Traits {
    bool is_verified = false;      // a run can give a wrong result
    bool has_other_draws = false;  // other random inputs would differ, and could be verified
    bool has_cheap_runs = false;   // a run costs little beside preparing it, so more checks are affordable
    Objective objective = Objective::kTime;
  };
  // The samples that the subject's first run has given.
  struct FirstSamples {
    std::vector<double> times_ms;
    std::optional<int64_t> began_us;  // the Unix time at which timing began; nothing for a recording
  };
  struct RaceTurn {
    TimingSource::Turn turn;
    size_t checks = 0;  // how many of its runs were verified
  };

  virtual ~Subject() = default;
  [[nodiscard]] virtual Traits traits() const = 0;
  // Selects the case that the following calls apply to.
  virtual void select(const Case& selected) = 0;
  // Returns how many samples it has taken, those of the canary included.
  [[nodiscard]] virtual uint64_t samples() const = 0;
  // Adds what it knows to the outcome of a failure, such as the time of compiling.
  virtual void on_failure(Outcome& /*outcome*/) {}

  // Compiles the case without running it.
  virtual Outcome compile() { return {}; }

  // A trial is measured by the next six methods, in this order. screen() builds it, and returns an outcome if
  // one run shows it to be too slow to be worth the device's quiet time.
  virtual std::optional<Outcome> screen(std::optional<double> /*cutoff_ms*/) { return std::nullopt; }
  // Takes the device for timing, and returns what tells interference from quiet. A race calls it too.
  virtual Steadiness begin_timing() = 0;
  virtual FirstSamples first_samples() = 0;
  // Returns the milliseconds of one more sample.
  virtual double sample() = 0;
  // Adds the other metrics and the conditions to an outcome that has its timing.
  virtual void complete(Outcome& outcome) = 0;
  // Verifies what the timed runs left, as a kernel may be right only the first time, or not every time.
  virtual void verify_timed_runs() {}

  // Builds the case anew, and verifies so many runs of it.
  virtual void check(size_t runs) = 0;
  // Returns whether the case that was last checked is so large that a second reference for it is costly.
  [[nodiscard]] virtual bool is_large() const { return false; }

  // The next four methods run a race. enter_race() builds each racer, so that this takes none of the race's
  // time. It and begin_winner_checks() return how many runs they have verified.
  virtual size_t enter_race() = 0;
  // Times one turn, and verifies it if `wants_check`. A subject that verifies every run may ignore the flag.
  virtual RaceTurn take_turn(bool wants_check) = 0;
  virtual size_t begin_winner_checks(const Timing& timing) = 0;
  // Verifies one more run of the winner.
  virtual void check_winner() = 0;
};

}  // namespace tunefarm
