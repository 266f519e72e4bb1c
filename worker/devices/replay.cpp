#include <fmt/core.h>

#include <cmath>
#include <numeric>
#include <thread>

#include "common/wire/convert.h"
#include "worker/device.h"
#include "worker/devices/noise.h"
#include "worker/measure/race.h"

namespace tunefarm {
namespace {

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
    return noise_ && is_timed ? timed_with_noise(task, answer) : answer;
  }

 private:
  // By the rules of a real device, but for those that go by the wall clock.
  wire::Answer timed_with_noise(wire::Task task, const wire::Answer& recorded) {
    constexpr double kPatienceSeconds = 10;
    const uint64_t samples_before = noise_->samples();
    const auto sample = [&](size_t config) {
      return noise_->sample(recorded.outcomes(static_cast<int>(config)).timing().time_ms());
    };
    const Outcome* canary =
        task.has_canary() ? file_.recording->find(config_from(task.canary().config())) : nullptr;
    Stopwatch reading;
    if (canary != nullptr && canary->timing)
      reading = [&] { return noise_->sample(canary->timing->time_ms); };
    Steadiness steadiness(reading, task.canary().max_ms(), kPatienceSeconds, noise_->clock());
    wire::Answer answer;
    if (task.kind() == wire::Task::RACE) {
      task.set_contest_s(INFINITY);
      answer =
          run_race(task, {[&](size_t config) { return TimingSource::Turn{sample(config)}; }, steadiness});
    } else {
      answer.set_canary_ms(steadiness.await_quiet());
      Outcome outcome = sample_trial([&] { return sample(0); },
                                     task.has_cutoff_ms() ? std::optional(task.cutoff_ms()) : std::nullopt);
      outcome.compile_ms = recorded.outcomes(0).compile_ms();
      *answer.add_outcomes() = to_wire(outcome);
    }
    answer.mutable_effort()->set_samples(noise_->samples() - samples_before);
    return answer;
  }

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
