#pragma once

#include <optional>
#include <vector>

#include "worker/runner/measure/race.h"
#include "worker/runner/measure/task_fields.h"

namespace tunefarm {

// One of a task's configurations, at one size, on one set of inputs.
struct Case {
  size_t config = 0;  // its place in the task
  Sizes sizes;
  uint64_t draw = 0;  // numbers the set of random inputs; a trial is measured on the first
};

// What is measured: a kernel, a user's program, a simulation or a recording. A subject lives for one task,
// and knows how to build, run and verify. How often and in which order is decided by perform_task(). Any
// method may throw VariantFailure, which then is the failure of the selected case.
class Subject {
 public:
  virtual ~Subject() = default;
  // Selects the case that the following calls apply to.
  virtual void select(const Case& selected) = 0;
  // Returns how many samples it has taken, those of the canary included.
  [[nodiscard]] virtual uint64_t samples() const = 0;
  // Adds what it knows to the outcome of a failure, such as the time of compiling.
  virtual void on_failure(Outcome& /*outcome*/) {}
};

// A subject whose time and verdict are the same at every run, so that one run of each configuration is
// enough.
class ExactSubject : public Subject {
 public:
  [[nodiscard]] uint64_t samples() const final { return 0; }
  // Returns the outcome of the selected case, which may be a failure. Its task says how much it must verify.
  virtual Outcome evaluate() = 0;
};

// A subject whose times vary from run to run, and so are sampled and raced.
class SampledSubject : public Subject {
 public:
  struct Traits {
    bool is_verified = false;       // a run can give a wrong result
    bool has_other_draws = false;   // other random inputs would differ, and could be verified
    bool has_cheap_runs = false;    // a run costs little beside preparing it, so more checks are affordable
    bool has_exact_scores = false;  // as Objective::may_be_exact has it
  };
  // The samples that the subject's first run has given.
  struct FirstSamples {
    std::vector<double> times_ms;
    std::optional<int64_t> began_us;  // the Unix time at which timing began; nothing for a recording
  };
  struct RaceSample {
    Timing sample;
    size_t checks = 0;  // how many of its runs were verified
  };

  [[nodiscard]] virtual Traits traits() const = 0;

  // Compiles the case without running it.
  virtual Outcome compile() { return {}; }

  // A trial is measured by the next six methods, in this order. prepare_trial() builds it, and returns an
  // outcome if one run shows it to be too slow to be worth the device's quiet time.
  virtual std::optional<Outcome> prepare_trial(std::optional<Cutoff> /*cutoff*/) { return std::nullopt; }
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
  // Takes one sample of a racer, and verifies it if `wants_check`. A subject that verifies every run may
  // ignore the flag.
  virtual RaceSample sample_racer(bool wants_check) = 0;
  virtual size_t begin_winner_checks(const Timing& timing) = 0;
  // Verifies one more run of the winner.
  virtual void check_winner() = 0;
};

}  // namespace tunefarm
