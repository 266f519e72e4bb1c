#include "worker/measure/measuring_loop.h"

#include <fmt/core.h>

#include "common/statistics.h"
#include "common/system.h"
#include "common/wire/convert.h"

namespace tunefarm {
namespace {

// Performs one task on a subject. It tracks the selected case, so that a failure is blamed on it.
class MeasuringLoop {
 public:
  MeasuringLoop(Subject& subject, const wire::Task& task, PhaseReporter& phases,
                const MeasuringPolicy& policy)
      : subject_(subject),
        traits_(subject.traits()),
        task_(task),
        phases_(phases),
        policy_(policy),
        tuned_(sizes_from(task.sizes().at(0))),
        selected_{.sizes = tuned_} {}

  wire::Answer perform() {
    try {
      if (task_.kind() == wire::Task::RACE) {
        answer_ = race();
      } else {
        const Outcome outcome = single_outcome();
        *answer_.add_outcomes() = to_wire(outcome);
      }
    } catch (const VariantFailure& error) {
      answer_with(error);
    } catch (const std::bad_alloc&) {
      answer_with(lack_of_host_memory());
    }
    answer_.mutable_effort()->set_samples(subject_.samples());
    return answer_;
  }

 private:
  Outcome single_outcome() {
    if (task_.kind() == wire::Task::CHECK) return check();
    select({0, tuned_});
    return task_.kind() == wire::Task::COMPILE ? subject_.compile() : measure();
  }

  void select(Case next) {
    selected_ = std::move(next);
    phases_.set_subject(selected_.config, selected_.sizes == tuned_ ? Sizes() : selected_.sizes);
    subject_.select(selected_);
  }

  // Makes the failure the answer. Its evidence says where it was, unless that is the tuned size with the
  // usual inputs.
  void answer_with(const VariantFailure& error) {
    Outcome outcome = error.outcome();
    subject_.on_failure(outcome);
    if (selected_.draw > 0) outcome.evidence.insert(0, "with other random inputs: ");
    if (selected_.sizes != tuned_)
      outcome.evidence = fmt::format("at {}: {}", to_string(selected_.sizes), outcome.evidence);
    *answer_.add_outcomes() = to_wire(outcome);
    answer_.set_failed_config(static_cast<uint32_t>(selected_.config));
    answer_.set_machine_bound(error.is_machine_bound());
  }

  // Measures a trial: screens it, waits for a quiet device, samples it, and verifies what the timed runs
  // left.
  Outcome measure() {
    const std::optional<double> cutoff_ms =
        task_.has_cutoff_ms() ? std::optional(task_.cutoff_ms()) : std::nullopt;
    if (std::optional<Outcome> hopeless = subject_.screen(cutoff_ms)) return std::move(*hopeless);

    answer_.set_canary_ms(subject_.begin_timing().await_quiet());
    const Subject::FirstSamples first = subject_.first_samples();
    Outcome outcome;
    if (first.times_ms.size() >= policy_.enough_first_samples) {
      outcome.timing = summarize(first.times_ms);
    } else {
      const std::optional<double> first_ms =
          first.times_ms.empty() ? std::nullopt : std::optional(median_of(first.times_ms));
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
      select({0, sizes});
      subject_.check(traits_.has_cheap_runs ? policy_.checks_at_each_size : 1);

      const bool is_last_chance = !has_used_other_inputs && index == task_.sizes_size() - 1;
      if (!traits_.has_other_draws || (subject_.is_large() && !is_last_chance)) continue;
      has_used_other_inputs = true;
      select({0, sizes, 1});
      subject_.check(traits_.has_cheap_runs ? policy_.checks_on_other_inputs : 1);
    }
    return {};
  }

  // Builds the racers and races them. A qualifying round only chooses the finalists, so only the final race
  // verifies its turns and its winner.
  wire::Answer race() {
    const bool is_final = task_.places() == 0;
    std::vector<size_t> checks(static_cast<size_t>(task_.configs_size()));
    for (size_t config = 0; config < checks.size(); ++config) {
      select({config, tuned_});
      checks[config] = subject_.enter_race();
    }

    const auto take_turn = [&](size_t config) {
      select({config, tuned_});
      Subject::RaceTurn taken = subject_.take_turn(is_final && checks[config] < policy_.checks_of_a_racer);
      checks[config] += taken.checks;
      return std::move(taken.turn);
    };
    Steadiness steadiness = subject_.begin_timing();
    wire::Answer answer = run_race(task_, {take_turn, steadiness, traits_.objective});

    if (is_final) {
      const uint32_t winner = answer.order(0);
      select({winner, tuned_});
      check_winner(checks[winner], from_wire(answer.outcomes(static_cast<int>(winner)).timing()));
    }
    return answer;
  }

  // Verifies the winner until it has passed enough runs, counting the `checks` that it passed in the race.
  void check_winner(size_t checks, const Timing& timing) {
    checks += subject_.begin_winner_checks(timing);
    if (!traits_.is_verified) return;
    const double extra_until = steady_seconds() + task_.contest_s() / 2;
    const auto wanted = [&] {
      const bool can_afford_more = traits_.has_cheap_runs && steady_seconds() < extra_until;
      return (can_afford_more ? 2 : 1) * policy_.checks_of_a_winner;
    };
    for (; checks < wanted(); ++checks) subject_.check_winner();
  }

  Subject& subject_;
  Subject::Traits traits_;
  const wire::Task& task_;
  PhaseReporter& phases_;
  const MeasuringPolicy& policy_;
  Sizes tuned_;
  Case selected_;
  wire::Answer answer_;
};

}  // namespace

wire::Answer perform_task(Subject& subject, const wire::Task& task, PhaseReporter& phases,
                          const MeasuringPolicy& policy) {
  return MeasuringLoop(subject, task, phases, policy).perform();
}

VariantFailure lack_of_host_memory() {
  return VariantFailure(
      failure(Status::kOverLimits, "the host has too little memory for it, or --memory-limit is too low"),
      /*is_machine_bound=*/true);
}

}  // namespace tunefarm
