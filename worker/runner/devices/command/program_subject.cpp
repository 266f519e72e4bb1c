#include "worker/runner/devices/command/program_subject.h"

#include <fmt/format.h>

#include <cmath>

#include "common/statistics.h"
#include "common/wire/convert.h"
#include "problem/inputs.h"
#include "worker/runner/measure/measuring_loop.h"

namespace tunefarm::command {
namespace {

// A user's program. Its session builds it, holds the device for each run, and verifies every run.
class ProgramSubject final : public SampledSubject {
 public:
  ProgramSubject(CommandSession& session, const wire::Task& task, PhaseReporter& phases)
      : session_(session),
        commands_(*session.problem().commands()),
        task_(task),
        phases_(phases),
        baseline_(config_from(task.baseline())) {}

  [[nodiscard]] Traits traits() const override {
    // Bounds and other objectives are about metrics, such as an error, which hold only for the usual inputs.
    const Problem& problem = session_.problem();
    const bool is_only_timed = problem.ranks_by_time() && commands_.bounds.empty();
    return {.is_verified = problem.verified,
            .survives_failures = true,
            .is_timed_on_fresh_inputs = is_only_timed && has_inputs(problem, Inputs::kFresh),
            .has_exact_scores = problem.objective.may_be_exact};
  }

  [[nodiscard]] std::optional<Target> target() const override {
    return Target{session_.problem(), session_.device()};
  }

  std::optional<std::vector<Expectation>> expectations() override {
    return session_.expectations(variant_, baseline_, phases_);
  }

  void select(const Case& selected) override {
    variant_ = {config_from(selected.config_in(task_)), selected.sizes, selected.inputs};
  }

  [[nodiscard]] uint64_t samples() const override { return samples_; }

  Steadiness begin_timing() override {
    CanaryReader reading;
    if (has_canary_) reading = [this] { return read_canary(); };
    return {reading, max_quiet_ms_of(task_), task_.canary().patience_s(), real_clock(phases_)};
  }

  FirstSamples first_samples() override {
    const int64_t began_us = unix_microseconds();
    return {run_for_samples(), began_us};
  }

  double sample() override { return median_of(run_for_samples()); }

  void complete(Outcome& outcome) override {
    Timing& timing = outcome.timing.value();
    timing.metrics = medians_of(metrics_);
    require_bounds(timing);
    score(timing);
    outcome.compile_ms = session_.build_ms();
  }

  void check(size_t runs) override {
    for (; runs > 0; --runs) run();
  }

  // A server may compile for its first request, so it gets one. That is not counted as a check.
  size_t enter_race() override {
    session_.build(variant_, phases_);
    if (commands_.variant.serves) run();
    return 0;
  }

  RaceSample sample_racer(bool /*wants_check*/) override {
    const Reply reply = run();
    Timing timing{.time_ms = median_of(reply.times_ms), .metrics = reply.metrics};
    score(timing);
    return {std::move(timing), variant_.inputs == Inputs::kFresh ? 0U : 1U};
  }

  size_t begin_winner_checks(const Timing& timing) override {
    require_bounds(timing);
    return 0;
  }

  void check_winner() override { run(); }

 private:
  Reply run() {
    Reply reply = session_.run(variant_, baseline_, phases_);
    samples_ += reply.times_ms.size();
    return reply;
  }

  [[nodiscard]] Scope scope() const {
    return scope_of(variant_.sizes, variant_.config, session_.device().scope());
  }

  // Sets the timing's cost. Here and in a bound, a missing or unusable metric is the variant's failure and
  // not the problem's, as other variants may report it.
  void score(Timing& timing) const try {
    session_.problem().objective.score(timing, {}, scope());
  } catch (const InputError& error) {
    throw VariantFailure(Status::kLaunchError, error.what());
  }

  // Throws VariantFailure if the timing breaks one of the problem's bounds.
  void require_bounds(const Timing& timing) const try {
    for (const Expression& bound : commands_.bounds) {
      if (evaluate_on(bound, timing, scope()) != 0) continue;
      const Scope known = with_figures(scope(), timing);
      Config values;
      for (const std::string& name : bound.names()) values.emplace_back(name, known.at(name));
      throw VariantFailure(Status::kOverLimits, fmt::format("it breaks the bound \"{}\" with {}",
                                                            bound.text(), to_string(values)));
    }
  } catch (const InputError& error) {
    throw VariantFailure(Status::kLaunchError, error.what());
  }

  std::vector<double> run_for_samples() {
    Reply reply = run();
    metrics_.push_back(std::move(reply.metrics));
    return std::move(reply.times_ms);
  }

  // Returns a sample of the canary, or nothing once it has failed, which is no fault of the task's
  // configurations.
  std::optional<double> read_canary() {
    if (!has_canary_) return std::nullopt;
    try {
      const CommandSession::Variant canary{config_from(task_.canary().config()),
                                           sizes_from(task_.sizes().at(0))};
      return median_of(session_.run(canary, baseline_, phases_).times_ms);
    } catch (const VariantFailure&) {
      has_canary_ = false;
      return std::nullopt;
    }
  }

  CommandSession& session_;
  const Commands& commands_;
  const wire::Task& task_;
  PhaseReporter& phases_;
  Config baseline_;
  bool has_canary_ = task_.has_canary();
  CommandSession::Variant variant_;
  std::vector<Metrics> metrics_;  // of each run of a trial
  uint64_t samples_ = 0;
};

}  // namespace

wire::Answer perform_program_task(CommandSession& session, const wire::Task& task, PhaseReporter& phases) {
  ProgramSubject subject(session, task, phases);
  return perform_task(subject, task, phases);
}

}  // namespace tunefarm::command
