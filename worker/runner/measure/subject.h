#pragma once

#include <optional>
#include <vector>

#include "worker/runner/measure/comparison.h"
#include "worker/runner/measure/race.h"
#include "worker/runner/measure/task_fields.h"

namespace tunefarm {

// One of a task's configurations, at one size, on one set of inputs.
struct Case {
  std::optional<size_t> config = 0;  // its place in the task; nothing for the task's baseline
  Sizes sizes;
  Inputs inputs = Inputs::kUsual;

  [[nodiscard]] const wire::Settings& config_in(const wire::Task& task) const {
    return config ? task.configs().at(static_cast<int>(*config)) : task.baseline();
  }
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
    bool is_verified = false;        // a run can give a wrong result
    bool survives_failures = false;  // its runs are in other processes, and cannot spoil the runner
    bool is_timed_on_fresh_inputs = false;
    bool has_cheap_runs = false;    // a run costs little beside preparing it, so more checks are affordable
    bool has_exact_scores = false;  // as Objective::may_be_exact has it
    std::optional<size_t> fixed_samples;  // of a trial, where the problem says how many
  };
  // The problem that a subject runs, from which other sizes and inputs are derived.
  struct Target {
    const Problem& problem;
    const Descriptor& device;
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

  // Returns nothing for a recording.
  [[nodiscard]] virtual std::optional<Target> target() const { return std::nullopt; }
  // Runs the reference on the case, unless it has, and returns what the outputs must hold. That stays valid
  // while the next few cases are prepared. Returns nothing where memory is too short for that. Throws
  // InputError if the reference fails.
  virtual std::optional<std::vector<Expectation>> expectations() { return std::nullopt; }

  // Returns false if the subject knows that it has no reference for the case, whose inputs are redrawn.
  virtual bool has_redrawn_reference() { return true; }

  // Returns the device's clock just now, if it has a sensor for that.
  virtual std::optional<CoreClock> core_clock() { return std::nullopt; }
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

  // The next five methods run a race. enter_race() builds each racer, so that this takes none of the race's
  // time. It and begin_winner_checks() return how many runs they have verified.
  virtual size_t enter_race() = 0;
  // Takes one sample of a racer, and verifies it if `wants_check`. A subject that verifies every run may
  // ignore the flag. No run on fresh inputs can be verified.
  virtual RaceSample sample_racer(bool wants_check) = 0;
  // Verifies one run of a racer that is launched as for a sample, as a kernel may tell that from a check. Its
  // sample follows.
  virtual void check_timed_run() {}
  virtual size_t begin_winner_checks(const Timing& timing) = 0;
  // Verifies one more run of the winner.
  virtual void check_winner() = 0;
};

}  // namespace tunefarm
