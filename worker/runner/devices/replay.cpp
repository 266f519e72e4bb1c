#include <fmt/core.h>

#include <cmath>
#include <numeric>
#include <thread>

#include "common/wire/convert.h"
#include "worker/runner/devices/noise.h"
#include "worker/runner/measure/measuring_loop.h"
#include "worker/runner/task_handler.h"

namespace tunefarm {
namespace {

Outcome recorded_outcome(const Recording& recording, const wire::Settings& config) {
  const Outcome* recorded = recording.find(config_from(config));
  return recorded != nullptr ? *recorded : failure(Status::kLaunchError, "it is not in the recording");
}

// Returns how long a recorded trial took to compile and to run.
double duration_ms_of(const Outcome& outcome) {
  if (!outcome.timing) return outcome.compile_ms;
  const std::vector<double>& samples = outcome.timing->samples_ms;
  return outcome.compile_ms +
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
  void complete(Outcome& outcome) override { outcome.compile_ms = outcome_->compile_ms; }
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

// Answers from a recording, as the device that made it did.
class ReplayDevice final : public Device {
 public:
  ReplayDevice(const DeviceSpec& spec, RecordingFile file)
      : Device({spec.id.text, spec.replay.noise ? with_noise(replay_descriptor(file, spec.replay.model))
                                                : replay_descriptor(file, spec.replay.model)}),
        spec_(spec),
        file_(std::move(file)) {
    if (spec.replay.noise) noise_.emplace(*spec.replay.noise);
  }

  [[nodiscard]] wire::Replayable replayable() const override {
    wire::Replayable recorded;
    for (const Axis& axis : file_.recording->table().axes) {
      if (axis.values.size() > 1) recorded.add_parameters(axis.name);
    }
    *recorded.mutable_sizes() = to_wire(file_.recording->header.sizes);
    return recorded;
  }

  wire::Answer perform(const std::shared_ptr<const Problem>& problem, const wire::Task& task,
                       PhaseReporter& phases) override {
    check_fit(*problem, sizes_from(task.sizes().at(0)));

    std::vector<Outcome> recorded;
    for (const wire::Settings& config : task.configs())
      recorded.push_back(recorded_outcome(*file_.recording, config));
    if (task.kind() == wire::Task::MEASURE) delay_as_recorded(recorded.at(0), phases);

    const auto has_time = [](const Outcome& outcome) { return outcome.ok() && outcome.timing; };
    if (noise_ && task.kind() != wire::Task::CHECK && std::ranges::all_of(recorded, has_time))
      return timed_with_noise(task, recorded, phases);
    RecordedSubject subject(recorded);
    return perform_task(subject, task, phases);
  }

 private:
  // Sleeps for the user's share of the time that the recorded trial took.
  void delay_as_recorded(const Outcome& trial, PhaseReporter& phases) const {
    if (spec_.replay.delay <= 0) return;
    phases.enter(Phase::WAITING);
    std::this_thread::sleep_for(
        std::chrono::duration<double, std::milli>(spec_.replay.delay * duration_ms_of(trial)));
  }

  // Passes the recorded times, with noise, through the measuring loop. The rules are those of a real device,
  // except for the limits on wall-clock time.
  wire::Answer timed_with_noise(wire::Task task, const std::vector<Outcome>& recorded,
                                PhaseReporter& phases) {
    const Outcome* canary =
        task.has_canary() ? file_.recording->find(config_from(task.canary().config())) : nullptr;
    std::optional<double> canary_ms;
    if (canary != nullptr && canary->timing) canary_ms = canary->timing->time_ms;
    task.set_contest_s(INFINITY);
    NoisySubject subject(*noise_, recorded, canary_ms, max_quiet_ms_of(task));
    return perform_task(subject, task, phases);
  }

  // Throws InputError if the recording varies a parameter that the problem lacks, or was made at other sizes.
  void check_fit(const Problem& problem, const Sizes& sizes) const {
    const Place place{spec_.id.name.value()};
    for (const Axis& axis : file_.recording->table().axes) {
      if (axis.values.size() > 1 &&
          std::ranges::count(problem.parameters, axis.name, &NamedExpression::name) == 0) {
        throw InputError(place, fmt::format("it varies '{}', which is no parameter of the problem '{}'",
                                            axis.name, problem.name));
      }
    }
    for (const auto& [name, size] : file_.recording->header.sizes) {
      if (sizes.contains(name) && sizes.at(name) != size) {
        throw InputError(place, fmt::format("it was recorded at {}={}, not {}", name, size, sizes.at(name)));
      }
    }
  }

  DeviceSpec spec_;
  RecordingFile file_;
  std::optional<Noise> noise_;
};

}  // namespace

std::unique_ptr<Device> open_replay_device(const DeviceSpec& spec) {
  return std::make_unique<ReplayDevice>(spec, RecordingFile::read(spec.id.name.value()));
}

}  // namespace tunefarm
