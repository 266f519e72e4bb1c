#include "worker/devices/command/task.h"

#include <fmt/core.h>

#include <cmath>
#include <thread>

#include "backends/accelerator.h"
#include "common/statistics.h"
#include "common/wire/convert.h"
#include "worker/measure/race.h"

namespace tunefarm::command {
namespace {

class CommandTask {
 public:
  CommandTask(CommandSession& session, const wire::Task& task, PhaseReporter& phases)
      : session_(session),
        commands_(session.problem().commands.value()),
        task_(task),
        phases_(phases),
        baseline_(config_from(task.baseline())),
        tuned_(sizes_from(task.sizes().at(0))) {}

  wire::Answer perform() {
    try {
      if (task_.kind() == wire::Task::RACE) {
        answer_ = race();
      } else {
        *answer_.add_outcomes() = to_wire(task_.kind() == wire::Task::CHECK ? check() : measure());
      }
    } catch (const VariantFailure& error) {
      Outcome outcome = error.outcome();
      if (variant_.draw > 0) outcome.evidence.insert(0, "with other random inputs: ");
      if (variant_.sizes != tuned_)
        outcome.evidence = fmt::format("at {}: {}", to_string(variant_.sizes), outcome.evidence);
      *answer_.add_outcomes() = to_wire(outcome);
      answer_.set_failed_config(static_cast<uint32_t>(config_));
      answer_.set_machine_bound(error.is_machine_bound());
    }
    answer_.mutable_effort()->set_samples(samples_);
    return answer_;
  }

 private:
  void turn_to(size_t config, const Sizes& sizes, uint64_t draw = 0) {
    config_ = config;
    variant_ = {config_from(task_.configs().at(static_cast<int>(config))), sizes, draw};
    phases_.set_subject(config, sizes == tuned_ ? Sizes() : sizes);
  }

  Reply run() {
    Reply reply = session_.run(variant_, baseline_, phases_);
    samples_ += reply.times_ms.size();
    return reply;
  }

  [[nodiscard]] Scope scope_with(const Timing& timing) const {
    Scope scope = scope_of(variant_.sizes, variant_.config, session_.device().scope());
    for (const auto& [name, value] : timing.metrics) scope[name] = Value(value);
    scope["time_ms"] = Value(timing.time_ms);
    return scope;
  }

  // A metric that is missing or unfit is the variant's failure: others may report it.
  static double value_of(const Expression& expression, const Scope& scope) {
    try {
      for (const std::string& name : expression.names()) {
        if (!scope.contains(name)) expression.fail(fmt::format("the reply has no metric '{}'", name), {});
      }
      const double value = expression.number(scope);
      if (!std::isfinite(value)) expression.fail("it is not finite", scope);
      return value;
    } catch (const InputError& error) {
      throw VariantFailure(Status::kLaunchError, error.what());
    }
  }

  // 0 where the objective is time.
  [[nodiscard]] double cost_of(const Timing& timing) const {
    if (!commands_.objective) return 0;
    return cost_of_objective(value_of(*commands_.objective, scope_with(timing)), commands_.maximizes);
  }

  void require_bounds(const Timing& timing) const {
    const Scope scope = scope_with(timing);
    for (const Expression& bound : commands_.bounds) {
      if (value_of(bound, scope) != 0) continue;
      Config values;
      for (const std::string& name : bound.names()) values.emplace_back(name, scope.at(name));
      throw VariantFailure(Status::kOverLimits, fmt::format("it breaks the bound \"{}\" with {}",
                                                            bound.text(), to_string(values)));
    }
  }

  // A canary that fails is none, and is no fault of the task's configurations.
  Steadiness steadiness() {
    const auto reading = [this] {
      try {
        if (!has_canary_) return 0.0;
        return median_of(
            session_.run({config_from(task_.canary().config()), tuned_}, baseline_, phases_).times_ms);
      } catch (const VariantFailure&) {
        has_canary_ = false;
        return 0.0;
      }
    };
    const auto pause = [this](double seconds) {
      phases_.enter(Phase::WAITING);
      std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
    };
    return {has_canary_ ? reading : Stopwatch(),
            task_.canary().max_ms(),
            task_.canary().patience_s(),
            {steady_seconds, pause}};
  }

  // A program that takes several samples has warmed up by itself, and needs no second run.
  Outcome measure() {
    constexpr size_t kEnoughSamples = 3;
    turn_to(0, tuned_);
    answer_.set_canary_ms(steadiness().await_quiet());
    const int64_t start = unix_microseconds();
    const Reply first = run();
    std::vector<Metrics> metrics{first.metrics};
    const Stopwatch sample = [&] {
      const Reply reply = run();
      metrics.push_back(reply.metrics);
      return median_of(reply.times_ms);
    };
    Outcome outcome =
        first.times_ms.size() >= kEnoughSamples
            ? Outcome{.timing = summarize(first.times_ms)}
            : sample_trial(sample, task_.has_cutoff_ms() ? std::optional(task_.cutoff_ms()) : std::nullopt,
                           median_of(first.times_ms));
    Timing& timing = outcome.timing.value();
    timing.metrics = medians_of(metrics);
    require_bounds(timing);
    timing.cost = cost_of(timing);
    outcome.compile_ms = session_.build_ms();
    outcome.timed_from_us = start;
    outcome.timed_until_us = unix_microseconds();
    return outcome;
  }

  Outcome check() {
    for (const wire::Settings& sizes : task_.sizes()) {
      turn_to(0, sizes_from(sizes));
      run();
      if (!session_.problem().has_other_draws()) continue;
      turn_to(0, sizes_from(sizes), 1);
      run();
    }
    return {};
  }

  // Every run is verified, and the winner must pass as often as a kernel.
  wire::Answer race() {
    std::vector<size_t> checks(static_cast<size_t>(task_.configs_size()));
    for (size_t config = 0; config < checks.size(); ++config) {
      turn_to(config, tuned_);
      run();  // so that building takes none of the contest's time
    }
    const auto take_turn = [&](size_t config) {
      turn_to(config, tuned_);
      const Reply reply = run();
      ++checks[config];
      const Timing timing{.time_ms = median_of(reply.times_ms), .metrics = reply.metrics};
      return TimingSource::Turn{
          .time_ms = timing.time_ms, .cost = cost_of(timing), .metrics = timing.metrics};
    };
    Steadiness steady = steadiness();
    wire::Answer answer = run_race(task_, {take_turn, steady});
    if (task_.places() > 0) return answer;
    turn_to(answer.order(0), tuned_);
    require_bounds(from_wire(answer.outcomes(static_cast<int>(config_)).timing()));
    for (; session_.problem().verified && checks[config_] < kMinChecksOfAWinner; ++checks[config_]) run();
    return answer;
  }

  CommandSession& session_;
  const Commands& commands_;
  const wire::Task& task_;
  PhaseReporter& phases_;
  Config baseline_;
  Sizes tuned_;
  bool has_canary_ = task_.has_canary();
  wire::Answer answer_;
  uint64_t samples_ = 0;
  // What it has turned to.
  size_t config_ = 0;
  CommandSession::Variant variant_;
};

}  // namespace

wire::Answer perform_task(CommandSession& session, const wire::Task& task, PhaseReporter& phases) {
  return CommandTask(session, task, phases).perform();
}

}  // namespace tunefarm::command
