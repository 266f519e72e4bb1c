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
    if (!device.recording) continue;
    for (const std::string& warning : device.recording->warnings) reporter.warn(warning);
    if (device.recording->header.device.model.empty() && !device.spec.replay.model) {
      reporter.warn(fmt::format("{} names no device; --model does", device.spec.id.text));
    }
  }
}

}  // namespace tunefarm::app
