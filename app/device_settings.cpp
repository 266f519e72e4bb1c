#include "app/device_settings.h"

#include <fmt/core.h>

namespace tunefarm::app {

void DeviceSettings::apply_to(DeviceSpec& spec) const {
  spec.replay_delay = replay_delay;
  if (replay_noise) spec.replay_noise = *replay_noise;
  if (memory_limit) spec.memory_limit = *memory_limit;
}

void warn_of_recordings(const std::vector<ChosenDevice>& devices, const Reporter& reporter) {
  for (const ChosenDevice& device : devices) {
    if (!device.recording) continue;
    for (const std::string& warning : device.recording->warnings) reporter.warn(warning);
    if (device.recording->header.device.model.empty() && device.spec.model.empty()) {
      reporter.warn(fmt::format("{} names no device; --model does", device.spec.id.text));
    }
  }
}

}  // namespace tunefarm::app
