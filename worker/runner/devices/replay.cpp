#include <fmt/format.h>

#include <cmath>
#include <numeric>
#include <thread>

#include "common/wire/convert.h"
#include "worker/runner/devices/noise.h"
#include "worker/runner/devices/recorded_compiler.h"
#include "worker/runner/measure/measuring_loop.h"
#include "worker/runner/supervisor_link.h"
#include "worker/runner/task_handler.h"

namespace tunefarm {
namespace {

// Returns a configuration's outcome at the recording's size, given how its one compile went.
Outcome recorded_outcome(const Recording& recording, const Config& config, const Outcome& compiled) {
  if (!compiled.ok()) return compiled;
  const Outcome* recorded = recording.find(config);
  Outcome outcome =
      recorded != nullptr ? *recorded : failure(Status::kLaunchError, "it is not in the recording");
  outcome.compile_ms = compiled.compile_ms;
  return outcome;
}

// Returns for how long measuring a recorded trial takes the device.
double measuring_ms_of(const Outcome& outcome) {
  constexpr double kPreparingMs = 2;
  if (outcome.status == Status::kCompileError) return 0;
  if (!outcome.timing) return kPreparingMs;
  const std::vector<double>& samples = outcome.timing->samples_ms;
  return kPreparingMs +
         (samples.empty() ? outcome.timing->time_ms : std::reduce(samples.begin(), samples.end()));
}

// The outcomes as they were recorded.
class RecordedSubject final : public ExactSubject {
 public:
  // `recorded` has an outcome for each of the task's configurations.
  explicit RecordedSubject(const std::vector<Outcome>& recorded) : recorded_(recorded) {}

  void select(const Case& selected) override { config_ = selected.config.value(); }
  Outcome evaluate() override { return recorded_.at(config_); }

 private:
  const std::vector<Outcome>& recorded_;
  size_t config_ = 0;
};

// Recorded times with noise added to each sample. Nothing runs, so nothing is verified.
class NoisySubject final : public SampledSubject {
 public:
  // `recorded` has an outcome with a time for each of the task's configurations.
  NoisySubject(Noise& noise, const std::vector<Outcome>& recorded, std::optional<double> canary_ms,
               std::optional<double> quiet_ms)
      : noise_(noise),
        recorded_(recorded),
        canary_ms_(canary_ms),
        quiet_ms_(quiet_ms),
        samples_before_(noise.samples()) {}

  [[nodiscard]] Traits traits() const override { return {}; }
  void select(const Case& selected) override { outcome_ = &recorded_.at(selected.config.value()); }
  [[nodiscard]] uint64_t samples() const override { return noise_.samples() - samples_before_; }

  Steadiness begin_timing() override {
    constexpr double kPatienceSeconds = 10;
    CanaryReader reading;
    if (canary_ms_) reading = [this] { return noise_.sample(*canary_ms_); };
    return {reading, quiet_ms_, kPatienceSeconds, noise_.clock()};
  }

  FirstSamples first_samples() override { return {}; }
  double sample() override { return noise_.sample(outcome_->timing.value().time_ms); }
  void complete(Outcome& outcome) override {
    outcome.compile_ms = outcome_->compile_ms;
    outcome.resources = outcome_->resources;
  }
  void check(size_t /*runs*/) override {}
  size_t enter_race() override { return 0; }
  RaceSample sample_racer(bool /*wants_check*/) override { return {{sample()}}; }
  size_t begin_winner_checks(const Timing& /*timing*/) override { return 0; }
  void check_winner() override {}

 private:
  Noise& noise_;
  const std::vector<Outcome>& recorded_;
  std::optional<double> canary_ms_;
  std::optional<double> quiet_ms_;
  uint64_t samples_before_;
  const Outcome* outcome_ = nullptr;
};

// Returns what the device tells its supervisor. Only a delay gives compilers anything to do.
FoundDevice replay_identity(const DeviceSpec& spec, const RecordingSet& recordings) {
  const Descriptor recorded = replay_descriptor(recordings, spec.replay.model);
  FoundDevice device{.id = spec.id.text,
                     .descriptor = spec.replay.noise ? with_noise(recorded) : recorded,
                     .lock_name = spec.id.text};
  if (spec.replay.delay > 0) {
    device.compile_ahead = CompileAhead::kWithoutDevice;
    device.compile_target = RecordedCompiler(recordings, spec.replay.delay).target();
  }
  return device;
}

// Answers from its recordings, as the device that made them did.
class ReplayDevice final : public Device {
 public:
  ReplayDevice(const DeviceSpec& spec, RecordingSet recordings)
      : Device(replay_identity(spec, recordings)),
        spec_(spec),
        recordings_(std::move(recordings)),
        compiler_(recordings_, spec.replay.delay) {
    if (spec.replay.noise) noise_.emplace(*spec.replay.noise);
    for (const Axis& axis : recordings_.axes()) {
      if (axis.values.size() > 1) varied_.push_back(axis.name);
    }
  }

  [[nodiscard]] wire::Replayable replayable() const override {
    wire::Replayable recorded;
    for (const std::string& name : varied_) recorded.add_parameters(name);
    for (const Sizes& sizes : recordings_.sizes())
      *(recorded.has_sizes() ? recorded.add_other_sizes() : recorded.mutable_sizes()) = to_wire(sizes);
    return recorded;
  }

  wire::Answer perform(const std::shared_ptr<const Problem>& problem, const wire::Task& task,
                       PhaseReporter& phases) override {
    require_parameters(*problem);
    const Recording& recording =
        *recordings_.at(sizes_from(task.sizes().at(0)), Place{spec_.id.name.value()});

    std::vector<Outcome> recorded;
    for (const wire::Settings& settings : task.configs()) {
      const Config config = config_from(settings);
      const Outcome compiled = compiler_.compile(config, phases);
      recorded.push_back(task.kind() == wire::Task::COMPILE ? compiled
                                                            : recorded_outcome(recording, config, compiled));
    }
    if (task.kind() != wire::Task::COMPILE) sleep_through_measuring(recorded, phases);

    const auto has_time = [](const Outcome& outcome) { return outcome.ok() && outcome.timing; };
    if (noise_ && task.kind() != wire::Task::CHECK && std::ranges::all_of(recorded, has_time))
      return timed_with_noise(task, recording, recorded, phases);
    RecordedSubject subject(recorded);
    return perform_task(subject, task, phases);
  }

 private:
  // Holds the device for the user's share of the time that measuring the trials took.
  void sleep_through_measuring(const std::vector<Outcome>& trials, PhaseReporter& phases) const {
    if (spec_.replay.delay <= 0) return;
    double measuring_ms = 0;
    for (const Outcome& trial : trials) measuring_ms += measuring_ms_of(trial);
    const DeviceHold hold(DeviceUse::kTime, phases, Phase::WAITING);
    phases.enter_replayed(Phase::LAUNCHING);
    std::this_thread::sleep_for(std::chrono::duration<double, std::milli>(spec_.replay.delay * measuring_ms));
  }

  // Passes the recorded times, with noise, through the measuring loop. The rules are those of a real device,
  // except for the limits on wall-clock time.
  wire::Answer timed_with_noise(wire::Task task, const Recording& recording,
                                const std::vector<Outcome>& recorded, PhaseReporter& phases) {
    const Outcome* canary = task.has_canary() ? recording.find(config_from(task.canary().config())) : nullptr;
    std::optional<double> canary_ms;
    if (canary != nullptr && canary->timing) canary_ms = canary->timing->time_ms;
    task.set_contest_s(INFINITY);
    NoisySubject subject(*noise_, recorded, canary_ms, max_quiet_ms_of(task));
    return perform_task(subject, task, phases);
  }

  // Throws InputError if the recordings vary a parameter that the problem lacks.
  void require_parameters(const Problem& problem) const {
    for (const std::string& name : varied_) {
      if (std::ranges::count(problem.parameters, name, &NamedExpression::name) > 0) continue;
      throw InputError(
          Place{spec_.id.name.value()},
          fmt::format("it varies '{}', which is no parameter of the problem '{}'", name, problem.name));
    }
  }

  DeviceSpec spec_;
  RecordingSet recordings_;
  RecordedCompiler compiler_;
  std::vector<std::string> varied_;  // the parameters that have several values
  std::optional<Noise> noise_;
};

}  // namespace

std::unique_ptr<Device> open_replay_device(const DeviceSpec& spec) {
  return std::make_unique<ReplayDevice>(spec, RecordingSet::read(spec.id.name.value()));
}

}  // namespace tunefarm
