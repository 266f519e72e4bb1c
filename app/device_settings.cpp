#include "app/device_settings.h"

#include <fmt/core.h>

namespace tunefarm::app {

void DeviceSettings::apply_to(DeviceSpec& spec) const {
  spec.replay.delay = replay_delay;
  spec.replay.noise = replay_noise;
  spec.memory_limit_bytes = memory_limit;
}

void warn_of_recordings(const std::vector<ChosenDevice>& devices, const Reporter& reporter) {
  for (const ChosenDevice& device : devices) {
    if (!device.recordings) continue;
    for (const RecordingSet::Member& member : device.recordings->members()) {
      for (const std::string& warning : member.file.recording->warnings) reporter.warn(warning);
    }
    if (device.recordings->first().header.device.model.empty() && !device.spec.replay.model) {
      reporter.warn(fmt::format("{} names no device; --model does", device.spec.id.text));
    }
  }
}

void require_recorded_sizes(const Problem& problem, const std::vector<ChosenDevice>& devices) {
  for (const ChosenDevice& device : devices) {
    if (!device.recordings) continue;
    for (const Sizes& sizes : problem.sizes)
      static_cast<void>(device.recordings->at(sizes, Place{device.spec.id.name.value()}));
  }
}

}  // namespace tunefarm::app
