#include "worker/runner/measure/measuring_loop.h"

#include <fmt/core.h>

#include "common/statistics.h"
#include "common/system.h"
#include "common/wire/convert.h"
#include "worker/runner/measure/policy.h"

namespace tunefarm {
namespace {

// Performs one task on a subject. It tracks the selected case, so that a failure is blamed on it.
class MeasuringLoop {
 public:
  MeasuringLoop(Subject& subject, const wire::Task& task, PhaseReporter& phases)
      : subject_(subject),
        phases_(phases),
        tuned_(sizes_from(task.sizes().at(0))),
        selected_{.sizes = tuned_} {}

  // Returns the answer that `steps` fills in, or the failure that it throws.
  wire::Answer perform(const std::function<void(wire::Answer&)>& steps) {
    try {
      steps(answer_);
    } catch (const VariantFailure& error) {
      answer_with(error);
    } catch (const std::bad_alloc&) {
      answer_with(lack_of_host_memory());
    }
    answer_.mutable_effort()->set_samples(subject_.samples());
    return answer_;
  }

  void select(Case next) {
    selected_ = std::move(next);
    phases_.set_subject(selected_.config, selected_.sizes == tuned_ ? Sizes() : selected_.sizes);
    subject_.select(selected_);
  }

  // Selects a configuration at the tuned size, on the usual inputs.
  void select_config(size_t config) { select({config, tuned_}); }

 private:
  // Makes the failure the answer. Its evidence says where it was, unless that is the tuned size with the
  // usual inputs.
  void answer_with(const VariantFailure& error) {
    Outcome outcome = error.outcome();
    subject_.on_failure(outcome);
    if (selected_.draw > 0) outcome.evidence.insert(0, "with other random inputs: ");
    if (selected_.sizes != tuned_)
      outcome.evidence = fmt::format("at {}: {}", to_string(selected_.sizes), outcome.evidence);
    answer_.clear_outcomes();
    *answer_.add_outcomes() = to_wire(outcome);
    answer_.set_failed_config(static_cast<uint32_t>(selected_.config));
    answer_.set_machine_bound(error.is_machine_bound());
  }

  Subject& subject_;
  PhaseReporter& phases_;
  Sizes tuned_;
  Case selected_;
  wire::Answer answer_;
};

// The steps by which the loop compiles, measures, checks or races a subject whose times vary.
class SamplingSteps {
 public:
  SamplingSteps(MeasuringLoop& loop, SampledSubject& subject, const wire::Task& task)
      : loop_(loop), subject_(subject), traits_(subject.traits()), task_(task) {}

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
    if (task_.kind() == wire::Task::CHECK) return check();
    loop_.select_config(0);
    return task_.kind() == wire::Task::COMPILE ? subject_.compile() : measure(answer);
  }

  // Measures a trial: prepares it, waits for a quiet device, samples it, and verifies what the timed runs
  // left. The canary's reading goes into the answer.
  Outcome measure(wire::Answer& answer) {
    const std::optional<Cutoff> cutoff = cutoff_of(task_);
    if (std::optional<Outcome> hopeless = subject_.prepare_trial(cutoff)) return std::move(*hopeless);

    if (const std::optional<double> canary_ms = subject_.begin_timing().await_quiet())
      answer.set_canary_ms(*canary_ms);
    const SampledSubject::FirstSamples first = subject_.first_samples();
    Outcome outcome;
    if (first.times_ms.size() >= kMeasuringPolicy.trial.enough_first_samples) {
      outcome.timing = summarize(first.times_ms);
    } else {
      const std::optional<double> first_ms =
          first.times_ms.empty() ? std::nullopt : std::optional(median_of(first.times_ms));
      const std::optional<double> cutoff_ms = cutoff ? std::optional(cutoff->ms) : std::nullopt;
      outcome = sample_trial([this] { return subject_.sample(); }, cutoff_ms, first_ms);
    }

    subject_.complete(outcome);
    if (first.began_us) {
      outcome.timed_from_us = *first.began_us;
      outcome.timed_until_us = unix_microseconds();
    }
    subject_.verify_timed_runs();
    return outcome;
  }

  // Verifies a finalist at each of the task's sizes, and on other random inputs. Those need a second run of
  // the reference, so a large size gets them only if it is the last and no other size has had them.
  Outcome check() {
    bool has_used_other_inputs = false;
    for (int index = 0; index < task_.sizes_size(); ++index) {
      const Sizes sizes = sizes_from(task_.sizes(index));
      loop_.select({0, sizes});
      subject_.check(traits_.has_cheap_runs ? kChecks.at_each_size : 1);

      const bool is_last_chance = !has_used_other_inputs && index == task_.sizes_size() - 1;
      if (!traits_.has_other_draws || (subject_.is_large() && !is_last_chance)) continue;
      has_used_other_inputs = true;
      loop_.select({0, sizes, 1});
      subject_.check(traits_.has_cheap_runs ? kChecks.on_other_inputs : 1);
    }
    return {};
  }

  // Builds the racers and races them. A qualifying round only chooses the finalists, so only the final race
  // verifies its samples and its winner.
  wire::Answer race() {
    const bool is_final = !is_qualifying_round(task_);
    std::vector<size_t> checks(static_cast<size_t>(task_.configs_size()));
    for (size_t config = 0; config < checks.size(); ++config) {
      loop_.select_config(config);
      checks[config] = subject_.enter_race();
    }

    const auto sample_racer = [&](size_t config) {
      loop_.select_config(config);
      SampledSubject::RaceSample taken =
          subject_.sample_racer(is_final && checks[config] < kChecks.of_a_racer);
      checks[config] += taken.checks;
      return std::move(taken.sample);
    };
    Steadiness steadiness = subject_.begin_timing();
    wire::Answer answer = run_race(task_, {sample_racer, steadiness, traits_.has_exact_scores});

    if (is_final) {
      const uint32_t winner = answer.order(0);
      loop_.select_config(winner);
      check_winner(checks[winner], from_wire(answer.outcomes(static_cast<int>(winner)).timing()));
    }
    return answer;
  }

  // Verifies the winner until it has passed enough runs, counting the `checks` that it passed in the race.
  void check_winner(size_t checks, const Timing& timing) {
    checks += subject_.begin_winner_checks(timing);
    if (!traits_.is_verified) return;
    const double extra_until = steady_seconds() + kChecks.share_of_race_time * task_.contest_s();
    const auto wanted = [&] {
      const bool can_afford_more = traits_.has_cheap_runs && steady_seconds() < extra_until;
      return can_afford_more ? kChecks.of_a_cheap_winner : kChecks.of_a_winner;
    };
    for (; checks < wanted(); ++checks) subject_.check_winner();
  }

  MeasuringLoop& loop_;
  SampledSubject& subject_;
  SampledSubject::Traits traits_;
  const wire::Task& task_;
};

}  // namespace

wire::Answer perform_task(SampledSubject& subject, const wire::Task& task, PhaseReporter& phases) {
  MeasuringLoop loop(subject, task, phases);
  return loop.perform([&](wire::Answer& answer) { SamplingSteps(loop, subject, task).fill_in(answer); });
}

wire::Answer perform_task(ExactSubject& subject, const wire::Task& task, PhaseReporter& phases) {
  MeasuringLoop loop(subject, task, phases);
  return loop.perform([&](wire::Answer& answer) {
    for (int config = 0; config < task.configs_size(); ++config) {
      loop.select_config(static_cast<size_t>(config));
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
