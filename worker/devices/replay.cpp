#include <fmt/core.h>

#include <numeric>
#include <thread>

#include "common/wire/convert.h"
#include "worker/device.h"

namespace tunefarm {
namespace {

// Answers from a recording, as the device that made it did.
class ReplayDevice final : public Device {
 public:
  ReplayDevice(const DeviceSpec& spec, RecordingFile file)
      : Device({spec.id, replay_descriptor(file, spec.model)}), spec_(spec), file_(std::move(file)) {}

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
    return answer;
  }

 private:
  void check_fit(const Problem& problem, const Sizes& sizes) const {
    const Place place{DeviceName::parse(spec_.id).path};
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
};

}  // namespace

Descriptor replay_descriptor(const RecordingFile& file, const std::string& model) {
  Descriptor descriptor = model.empty() ? file.recording->header.device : identify_by_name(model);
  descriptor.driver = file.identity();
  descriptor.backend = kReplayBackend;
  if (descriptor.model.empty()) descriptor.model = "unnamed " + file.hash.substr(0, 8);
  return descriptor;
}

std::unique_ptr<Device> open_replay_device(const DeviceSpec& spec) {
  return std::make_unique<ReplayDevice>(spec, RecordingFile::read(DeviceName::parse(spec.id).path));
}

}  // namespace tunefarm
