#include "app/device_settings.h"

#include <fmt/format.h>

namespace tunefarm::app {

void DeviceSettings::apply_to(DeviceSpec& spec) const {
  spec.replay.delay = replay_delay;
  spec.replay.noise = replay_noise;
  spec.memory_limit_bytes = memory_limit;
}

std::optional<std::string> danger_under_mps(const DeviceSpec& spec) {
  if (!spec.has_card_in(CardMode::kMps)) return std::nullopt;
  return fmt::format(
      "{} is shared through MPS, where a variant that faults or hangs can end other people's jobs. If all "
      "jobs on it are yours, give --allow-mps, or set TUNEFARM_ALLOW_MPS=1",
      spec.id.text);
}

void refuse_mps(const DeviceSpec& spec) {
  if (const std::optional<std::string> danger = danger_under_mps(spec)) throw std::runtime_error(*danger);
}

void warn_of_recordings(const std::vector<ChosenDevice>& devices, const Reporter& reporter) {
  for (const ChosenDevice& device : devices) {
    if (!device.recordings) continue;
    for (const RecordingSet::Member& member : device.recordings->members()) {
      for (const std::string& warning : member.file.recording->warnings) reporter.warn(warning);
    }
    if (!device.recordings->first().header.device.has_model() && !device.spec.replay.model) {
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
