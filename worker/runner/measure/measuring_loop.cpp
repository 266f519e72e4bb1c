#include "worker/runner/measure/measuring_loop.h"

#include "common/invariant.h"
#include "common/statistics.h"
#include "common/system.h"
#include "common/wire/convert.h"
#include "problem/inputs.h"
#include "worker/runner/measure/finalist_check.h"
#include "worker/runner/measure/policy.h"

namespace tunefarm {
namespace {

// Returns the failure of the selected case as an answer.
wire::Answer answer_with(const VariantFailure& error, Subject& subject, const CaseSelector& selector) {
  Outcome outcome = error.outcome();
  subject.on_failure(outcome);
  outcome.evidence.insert(0, selector.whereabouts());
  wire::Answer answer;
  *answer.add_outcomes() = to_wire(outcome);
  answer.set_failed_config(static_cast<uint32_t>(selector.selected().config.value_or(0)));
  answer.set_machine_bound(error.is_machine_bound());
  return answer;
}

// Returns the answer that `steps` fills in, or the failure that it throws.
wire::Answer perform_steps(Subject& subject, const wire::Task& task, PhaseReporter& phases,
                           const std::function<void(CaseSelector&, wire::Answer&)>& steps) {
  CaseSelector selector(subject, task, phases);
  wire::Answer answer;
  try {
    steps(selector, answer);
  } catch (const VariantFailure& error) {
    answer = answer_with(error, subject, selector);
  } catch (const std::bad_alloc&) {
    answer = answer_with(lack_of_host_memory(), subject, selector);
  }
  answer.mutable_effort()->set_samples(subject.samples());
  return answer;
}

// The steps by which the loop compiles, measures, checks or races a subject whose times vary.
class SamplingSteps {
 public:
  SamplingSteps(CaseSelector& selector, SampledSubject& subject, const wire::Task& task)
      : selector_(selector), subject_(subject), traits_(subject.traits()), task_(task) {}

  void fill_in(wire::Answer& answer) {
    if (task_.kind() == wire::Task::RACE) {
      answer = race();
      return;
    }
    const Outcome outcome = single_outcome(answer);
    *answer.add_outcomes() = to_wire(outcome);
  }

 private:
  static constexpr MeasuringPolicy::Checks kChecks = kMeasuringPolicy.checks;

  Outcome single_outcome(wire::Answer& answer) {
    if (task_.kind() == wire::Task::CHECK) return FinalistCheck(selector_, subject_, task_).run();
    selector_.select_config(0);
    return task_.kind() == wire::Task::COMPILE ? subject_.compile() : measure(answer);
  }

  Steadiness begin_timing() {
    Steadiness steadiness = subject_.begin_timing();
    steadiness.allow_for_power_cap([this] { return subject_.core_clock(); });
    return steadiness;
  }

  std::optional<double> clock_mhz() {
    const std::optional<CoreClock> clock = subject_.core_clock();
    return clock ? std::optional(clock->mhz) : std::nullopt;
  }

  // Measures a trial: prepares it, waits for a quiet device, samples it, and verifies what the timed runs
  // left. The canary's reading goes into the answer.
  Outcome measure(wire::Answer& answer) {
    const std::optional<Cutoff> cutoff = cutoff_of(task_);
    // A search begins with its baseline, so a check that cannot fail is refused before any other trial
    // counts.
    const bool is_baseline = config_from(task_.configs(0)) == config_from(task_.baseline());
    if (is_baseline && !(cutoff && cutoff->is_health_check)) {
      FinalistCheck(selector_, subject_, task_).audit_the_problem();
      selector_.select_config(0);
    }
    if (std::optional<Outcome> hopeless = subject_.prepare_trial(cutoff)) return std::move(*hopeless);

    if (const std::optional<double> canary_ms = begin_timing().await_quiet())
      answer.set_canary_ms(*canary_ms);
    const SampledSubject::FirstSamples first = subject_.first_samples();
    Outcome outcome;
    if (first.times_ms.size() >= kMeasuringPolicy.trial.enough_first_samples) {
      outcome.timing = summarize(first.times_ms);
    } else {
      const std::optional<double> first_ms =
          first.times_ms.empty() ? std::nullopt : std::optional(median_of(first.times_ms));
      const std::optional<double> cutoff_ms = cutoff ? std::optional(cutoff->ms) : std::nullopt;
      const Stopwatch sample = [this] { return subject_.sample(); };
      outcome = traits_.fixed_samples && !cutoff ? sample_exactly(sample, *traits_.fixed_samples, first_ms)
                                                 : sample_trial(sample, cutoff_ms, first_ms);
    }

    outcome.timing.value().clock_mhz = clock_mhz();
    subject_.complete(outcome);
    if (first.began_us) {
      outcome.timed = {*first.began_us, unix_microseconds()};
    }
    subject_.verify_timed_runs();
    return outcome;
  }

  // Builds the racers and races them. A qualifying round only chooses the finalists, so only the final race
  // verifies its samples and its winner.
  wire::Answer race() {
    const bool is_final = !is_qualifying_round(task_);
    std::vector<size_t> checks(static_cast<size_t>(task_.configs_size()));
    for (size_t config = 0; config < checks.size(); ++config) {
      selector_.select_config(config);
      checks[config] = subject_.enter_race();
    }

    is_timed_fresh_ = select_fresh(0);
    selector_.select_config(0);

    const auto sample = [&](size_t config) {
      SampledSubject::RaceSample taken =
          sample_racer(config, is_final && checks[config] < kChecks.of_a_racer);
      checks[config] += taken.checks;
      taken.sample.clock_mhz = clock_mhz();
      return std::move(taken.sample);
    };
    Steadiness steadiness = begin_timing();
    wire::Answer answer = run_race(task_, {sample, steadiness, traits_.has_exact_scores});

    if (is_final) {
      const uint32_t winner = answer.order(0);
      selector_.select_config(winner);
      check_winner(checks[winner], from_wire(answer.outcomes(static_cast<int>(winner)).timing()));
    }
    return answer;
  }

  // Selects a racer on fresh inputs, and returns false if it cannot have them. Contents that replace the
  // user's own may lack a structure that the variants need; if a run fails on those, the race is held again
  // without them.
  bool select_fresh(size_t config) {
    if (!traits_.is_timed_on_fresh_inputs) return false;
    const Case fresh{config, selector_.tuned(), Inputs::kFresh};
    if (varies_files(subject_.target().value().problem))
      return selector_.select_optional(fresh, CaseSelector::Optional::kRun);
    selector_.select(fresh);
    return true;
  }

  SampledSubject::RaceSample sample_racer(size_t config, bool wants_check) {
    selector_.select_config(config);
    if (!is_timed_fresh_) return subject_.sample_racer(wants_check);

    const bool is_checked = wants_check && traits_.has_cheap_runs;
    if (is_checked) subject_.check_timed_run();
    const bool is_fresh = select_fresh(config);
    ensure(is_fresh, "all racers are timed alike");
    SampledSubject::RaceSample taken = subject_.sample_racer(false);
    selector_.select_config(config);
    taken.checks += is_checked ? 1 : 0;
    return taken;
  }

  // Verifies the winner until it has passed enough runs, counting the `checks` that it passed in the race.
  void check_winner(size_t checks, const Timing& timing) {
    checks += subject_.begin_winner_checks(timing);
    if (!traits_.is_verified) return;
    const double began_at = steady_seconds();
    const size_t earlier = checks;
    for (; checks < wanted_checks(earlier, steady_seconds() - began_at); ++checks) subject_.check_winner();
  }

  // Returns how many verified runs the winner needs in all, once its own checks have taken `seconds`. The
  // `earlier` ones lay between unverified runs, and a slip that comes at regular intervals can miss them all.
  [[nodiscard]] size_t wanted_checks(size_t earlier, double seconds) const {
    if (seconds > std::max(kChecks.seconds_for_a_winner, task_.contest_s())) return kChecks.of_a_slow_winner;
    if (!traits_.has_cheap_runs) return kChecks.of_a_winner;
    if (seconds < std::max(kChecks.min_seconds_for_more, kChecks.share_of_race_time * task_.contest_s()))
      return kChecks.of_a_cheap_winner;
    return seconds < kChecks.seconds_for_a_streak ? earlier + kChecks.of_a_winner : kChecks.of_a_winner;
  }

  CaseSelector& selector_;
  SampledSubject& subject_;
  SampledSubject::Traits traits_;
  const wire::Task& task_;
  bool is_timed_fresh_ = false;
};

}  // namespace

wire::Answer perform_task(SampledSubject& subject, const wire::Task& task, PhaseReporter& phases) {
  return perform_steps(subject, task, phases, [&](CaseSelector& selector, wire::Answer& answer) {
    SamplingSteps(selector, subject, task).fill_in(answer);
  });
}

wire::Answer perform_task(ExactSubject& subject, const wire::Task& task, PhaseReporter& phases) {
  return perform_steps(subject, task, phases, [&](CaseSelector& selector, wire::Answer& answer) {
    for (int config = 0; config < task.configs_size(); ++config) {
      selector.select_config(static_cast<size_t>(config));
      Outcome outcome = subject.evaluate();
      if (!outcome.ok()) throw VariantFailure(std::move(outcome));
      *answer.add_outcomes() = to_wire(outcome);
    }
  });
}

VariantFailure lack_of_host_memory() {
  return VariantFailure(
      failure(Status::kOverLimits, "the host has too little memory for it, or --memory-limit is too low"),
      /*is_machine_bound=*/true);
}

}  // namespace tunefarm
