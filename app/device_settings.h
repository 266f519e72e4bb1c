#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "app/reporter.h"
#include "worker/supervisor/discovery.h"

namespace tunefarm::app {

// The options that set how workers run a device.
struct DeviceSettings {
  std::optional<uint32_t> workers;  // for each device
  double replay_delay = 0;
  std::optional<std::string> replay_noise;
  std::optional<uint64_t> memory_limit;
  bool allows_mps = false;

  // Sets all but the number of workers in a device's spec.
  void apply_to(DeviceSpec& spec) const;
};

// Returns why variants should not run on the device unless its owner allows that, if it is under MPS.
std::optional<std::string> danger_under_mps(const DeviceSpec& spec);
// Throws std::runtime_error if there is such danger.
void refuse_mps(const DeviceSpec& spec);

// Passes on the warnings of replay devices' recordings, and warns of those that name no device.
void warn_of_recordings(const std::vector<ChosenDevice>& devices, const Reporter& reporter);
// Throws InputError unless each replay device has a recording for each of the problem's sizes.
void require_recorded_sizes(const Problem& problem, const std::vector<ChosenDevice>& devices);

}  // namespace tunefarm::app
