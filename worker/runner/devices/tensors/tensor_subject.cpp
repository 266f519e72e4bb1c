#include "worker/runner/devices/tensors/tensor_subject.h"

#include <cmath>

#include "backends/sanitizing.h"
#include "common/statistics.h"
#include "common/wire/convert.h"
#include "problem/inputs.h"
#include "worker/runner/measure/measuring_loop.h"
#include "worker/runner/measure/policy.h"
#include "worker/runner/supervisor_link.h"

namespace tunefarm::tensors {
namespace {

std::vector<double> launch_times_in(const Json& reply) {
  std::vector<double> times;
  for (const Json& time : member(reply, "times_ms")) {
    if (time.is_number() && time > 0) times.push_back(time);
  }
  if (times.empty()) throw VariantFailure(Status::kLaunchError, "the device measured no time");
  return times;
}

class TensorSubject final : public SampledSubject {
 public:
  TensorSubject(TensorSession& session, const Descriptor& device, const wire::Task& task,
                PhaseReporter& phases)
      : session_(session), problem_(session.problem()), device_(device), task_(task), phases_(phases) {}

  [[nodiscard]] Traits traits() const override {
    return {.is_verified = problem_.verified,
            .survives_failures = true,
            .is_timed_on_fresh_inputs = has_inputs(problem_, Inputs::kFresh),
            .has_cheap_runs = !problem_.tensors()->is_interpreted};
  }
  [[nodiscard]] std::optional<Target> target() const override { return Target{problem_, device_}; }
  void select(const Case& selected) override {
    variant_ = {config_from(selected.config_in(task_)), selected.sizes, selected.inputs};
  }
  [[nodiscard]] uint64_t samples() const override { return samples_; }
  void on_failure(Outcome& outcome) override {
    if (built_ && outcome.resources.empty()) complete(outcome);
  }
  bool has_redrawn_reference() override { return session_.has_redrawn_reference(variant_.sizes); }

  std::optional<Outcome> prepare_trial(std::optional<Cutoff> /*cutoff*/) override {
    hold(DeviceUse::kRun);
    built_ = session_.prepare(variant_, phases_);
    check(1);
    return std::nullopt;
  }
  Steadiness begin_timing() override {
    hold(DeviceUse::kTime);
    CanaryReader reading;
    if (has_canary_) reading = [this] { return read_canary(); };
    return {reading, max_quiet_ms_of(task_), task_.canary().patience_s(), real_clock(phases_)};
  }
  FirstSamples first_samples() override { return {{}, unix_microseconds()}; }
  double sample() override { return sample_of(variant_); }
  void complete(Outcome& outcome) override {
    outcome.compile_ms = built_.value().compile_ms;
    outcome.resources = built_->resources;
  }
  void verify_timed_runs() override {
    if (problem_.verified) session_.run(variant_, {{"do", "judge"}}, 1, phases_);
  }

  void check(size_t runs) override {
    hold(DeviceUse::kRun);
    session_.run(variant_, {{"do", "check"}, {"runs", runs}}, runs, phases_);
  }

  size_t enter_race() override {
    hold(DeviceUse::kRun);
    session_.prepare(variant_, phases_);
    return 0;
  }
  RaceSample sample_racer(bool wants_check) override {
    const Timing timing{.time_ms = sample()};
    if (wants_check) verify_timed_runs();
    return {timing, wants_check ? 1U : 0U};
  }
  void check_timed_run() override { sample_racer(true); }
  size_t begin_winner_checks(const Timing& /*timing*/) override { return 0; }
  void check_winner() override { check(1); }

 private:
  // Takes the device, unless it is held for this use or for timing.
  void hold(DeviceUse use) {
    if (hold_ && hold_->use() >= use) return;
    hold_.reset();
    hold_.emplace(use, phases_);
  }

  // Returns the median of a batch of launches. The adapter queues them all before it waits, so the batch's
  // length comes from the variant's last sample.
  double sample_of(const TensorSession::Variant& variant) {
    constexpr MeasuringPolicy::Batch kBatch = kMeasuringPolicy.batch;
    const auto last_ms = last_ms_.find(config_key(variant.config));
    const double wanted = last_ms == last_ms_.end() ? 1 : std::ceil(kBatch.enough_ms / last_ms->second);
    const auto launches = static_cast<size_t>(std::min(wanted, static_cast<double>(kBatch.usual_launches)));
    const Json reply = session_.run(variant, {{"do", "time"}, {"launches", launches}}, launches, phases_);
    ++samples_;
    return last_ms_[config_key(variant.config)] = median_of(launch_times_in(reply));
  }

  // Returns a sample of the canary, or nothing once it has failed, which is no fault of the task's
  // configurations.
  std::optional<double> read_canary() {
    try {
      if (has_canary_)
        return sample_of({config_from(task_.canary().config()), sizes_from(task_.sizes().at(0))});
    } catch (const VariantFailure&) {
      has_canary_ = false;
    }
    return std::nullopt;
  }

  TensorSession& session_;
  const Problem& problem_;
  const Descriptor& device_;
  const wire::Task& task_;
  PhaseReporter& phases_;
  bool has_canary_ = task_.has_canary();
  TensorSession::Variant variant_;
  std::optional<Outcome> built_;  // of a trial: its compile time and resources
  std::optional<DeviceHold> hold_;
  std::map<std::string, double> last_ms_;  // by config_key()
  uint64_t samples_ = 0;
};

// Runs a variant with an unmapped page right after each tensor, and then right before each, so that a stray
// read faults. Triton manages shared memory itself, so this stands in for a sanitizer.
Outcome run_between_unmapped_pages(TensorSession& session, const wire::Task& task, PhaseReporter& phases) {
  const std::string tool = "unmapped pages around its tensors";
  const TensorSession::Variant variant{config_from(task.configs().at(0)), sizes_from(task.sizes().at(0))};
  if (session.problem().allowed_hazards.contains(Hazard::kOutOfBounds))
    return {.sanitizing = Sanitizing{false, "the problem allows stray accesses"}};
  const DeviceHold hold(DeviceUse::kRun, phases);
  for (const char* side : {"after", "before"}) {
    try {
      session.prepare(variant, phases);
    } catch (const VariantFailure& error) {
      return error.outcome();
    }
    try {
      const Json reply = session.run(variant, {{"do", "fence"}, {"side", side}}, 1, phases);
      if (reply.contains("unable")) return {.sanitizing = Sanitizing{false, text_member(reply, "unable")}};
    } catch (const VariantFailure& error) {
      if (error.outcome().status != Status::kCrash) return error.outcome();
      return finding_of(tool, variant.sizes, Hazard::kOutOfBounds,
                        fmt::format("it touches memory {} a tensor.\n{}", side, error.what()));
    }
  }
  return {.sanitizing = Sanitizing{true, tool + at_sizes(variant.sizes)}};
}

}  // namespace

wire::Answer perform_tensor_task(TensorSession& session, const Descriptor& device, const wire::Task& task,
                                 PhaseReporter& phases) {
  if (task.kind() == wire::Task::SANITIZE) {
    wire::Answer answer;
    *answer.add_outcomes() = to_wire(run_between_unmapped_pages(session, task, phases));
    return answer;
  }
  TensorSubject subject(session, device, task, phases);
  return perform_task(subject, task, phases);
}

}  // namespace tunefarm::tensors
