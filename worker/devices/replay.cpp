#include <fmt/core.h>

#include <cmath>
#include <numeric>
#include <thread>

#include "common/wire/convert.h"
#include "worker/device.h"
#include "worker/devices/noise.h"
#include "worker/measure/measuring_loop.h"

namespace tunefarm {
namespace {

// Recorded times with noise added to each sample. Nothing runs, so nothing is verified.
class NoisySubject final : public Subject {
 public:
  // `recorded` has an outcome with a time for each of the task's configurations.
  NoisySubject(Noise& noise, const wire::Answer& recorded, std::optional<double> canary_ms, double quiet_ms)
      : noise_(noise),
        recorded_(recorded),
        canary_ms_(canary_ms),
        quiet_ms_(quiet_ms),
        samples_before_(noise.samples()) {}

  [[nodiscard]] Traits traits() const override { return {}; }
  void select(const Case& selected) override {
    outcome_ = &recorded_.outcomes(static_cast<int>(selected.config));
  }
  [[nodiscard]] uint64_t samples() const override { return noise_.samples() - samples_before_; }

  Steadiness begin_timing() override {
    constexpr double kPatienceSeconds = 10;
    Stopwatch reading;
    if (canary_ms_) reading = [this] { return noise_.sample(*canary_ms_); };
    return {reading, quiet_ms_, kPatienceSeconds, noise_.clock()};
  }

  FirstSamples first_samples() override { return {}; }
  double sample() override { return noise_.sample(outcome_->timing().time_ms()); }
  void complete(Outcome& outcome) override { outcome.compile_ms = outcome_->compile_ms(); }
  void check(size_t /*runs*/) override {}
  size_t enter_race() override { return 0; }
  RaceTurn take_turn(bool /*wants_check*/) override { return {{sample()}}; }
  size_t begin_winner_checks(const Timing& /*timing*/) override { return 0; }
  void check_winner() override {}

 private:
  Noise& noise_;
  const wire::Answer& recorded_;
  std::optional<double> canary_ms_;
  double quiet_ms_;
  uint64_t samples_before_;
  const wire::Outcome* outcome_ = nullptr;
};

// Answers from a recording, as the device that made it did.
class ReplayDevice final : public Device {
 public:
  ReplayDevice(const DeviceSpec& spec, RecordingFile file)
      : Device({spec.id.text, spec.replay_noise.empty() ? replay_descriptor(file, spec.model)
                                                        : with_noise(replay_descriptor(file, spec.model))}),
        spec_(spec),
        file_(std::move(file)) {
    if (!spec.replay_noise.empty()) noise_.emplace(spec.replay_noise);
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

    wire::Answer answer;
    for (const wire::Settings& config : task.configs()) {
      const Outcome* recorded = file_.recording->find(config_from(config));
      Outcome outcome =
          recorded != nullptr ? *recorded : failure(Status::kLaunchError, "it is not in the recording");
      if (task.kind() == wire::Task::MEASURE && spec_.replay_delay > 0) {
        const std::vector<double> samples =
            outcome.timing ? outcome.timing->samples_ms : std::vector<double>();
        const double running_ms = samples.empty() && outcome.timing
                                      ? outcome.timing->time_ms
                                      : std::reduce(samples.begin(), samples.end());
        phases.enter(Phase::WAITING);
        std::this_thread::sleep_for(std::chrono::duration<double, std::milli>(
            spec_.replay_delay * (outcome.compile_ms + running_ms)));
      }
      *answer.add_outcomes() = to_wire(outcome);
    }

    const auto has_time = [](const wire::Outcome& outcome) {
      return outcome.status() == wire::Outcome::OK && outcome.has_timing();
    };
    const bool is_timed =
        task.kind() != wire::Task::CHECK && std::ranges::all_of(answer.outcomes(), has_time);
    return noise_ && is_timed ? timed_with_noise(task, answer, phases) : answer;
  }

 private:
  // Passes the recorded times, with noise, through the measuring loop. The rules are those of a real device,
  // except for the limits on wall-clock time.
  wire::Answer timed_with_noise(wire::Task task, const wire::Answer& recorded, PhaseReporter& phases) {
    const Outcome* canary =
        task.has_canary() ? file_.recording->find(config_from(task.canary().config())) : nullptr;
    std::optional<double> canary_ms;
    if (canary != nullptr && canary->timing) canary_ms = canary->timing->time_ms;
    task.set_contest_s(INFINITY);
    NoisySubject subject(*noise_, recorded, canary_ms, task.canary().max_ms());
    return perform_task(subject, task, phases);
  }

  // Throws InputError if the recording varies a parameter that the problem lacks, or was made at other sizes.
  void check_fit(const Problem& problem, const Sizes& sizes) const {
    const Place place{spec_.id.name};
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

Descriptor replay_descriptor(const RecordingFile& file, const std::string& model) {
  Descriptor descriptor = model.empty() ? file.recording->header.device : identify_by_name(model);
  descriptor.driver = file.identity();
  descriptor.backend = kReplayBackend;
  if (descriptor.model.empty()) descriptor.model = "unnamed " + file.hash.substr(0, 8);
  return descriptor;
}

Descriptor with_noise(Descriptor replay) {
  replay.driver += " with noise";
  return replay;
}

std::unique_ptr<Device> open_replay_device(const DeviceSpec& spec) {
  return std::make_unique<ReplayDevice>(spec, RecordingFile::read(spec.id.name));
}

}  // namespace tunefarm
