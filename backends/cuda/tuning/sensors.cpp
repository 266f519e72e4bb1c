#include "backends/cuda/tuning/sensors.h"

#include <thread>

#include "backends/cuda/devices.h"
#include "backends/library.h"
#include "common/system.h"

namespace tunefarm::cuda {
namespace {

constexpr int kMultiprocessorClock = 1;
constexpr int kMemoryClock = 2;
constexpr int kChipTemperature = 0;

}  // namespace

Sensors::Sensors(const std::string& uuid) {
  const Library nvml("libnvidia-ml.so.1");
  int (*start)() = nullptr;
  int (*find_card)(const char*, Card*) = nullptr;
  if (!nvml.find(start, "nvmlInit_v2") || !nvml.find(find_card, "nvmlDeviceGetHandleByUUID") ||
      start() != 0 || find_card(uuid.c_str(), &device_) != 0) {
    return;
  }
  nvml.find(processes_, "nvmlDeviceGetComputeRunningProcesses_v3");

  // A MIG instance has the clocks and the temperature of its card. The card's energy is not the instance's.
  card_ = device_;
  if (uuid.starts_with(kMigPrefix)) {
    int (*find_parent)(Card, Card*) = nullptr;
    if (!nvml.find(find_parent, "nvmlDeviceGetDeviceHandleFromMigDeviceHandle") ||
        find_parent(device_, &card_) != 0)
      return;
  } else {
    nvml.find(energy_, "nvmlDeviceGetTotalEnergyConsumption");
  }
  nvml.find(clock_, "nvmlDeviceGetClockInfo");
  nvml.find(top_clock_, "nvmlDeviceGetMaxClockInfo");
  nvml.find(temperature_, "nvmlDeviceGetTemperature");
  nvml.find(throttle_reasons_, "nvmlDeviceGetCurrentClocksThrottleReasons");
}

std::optional<int64_t> Sensors::read(Reading reading, int which) const {
  unsigned value = 0;
  return reading != nullptr && reading(card_, which, &value) == 0 ? std::optional<int64_t>(value)
                                                                  : std::nullopt;
}

std::optional<unsigned long long> Sensors::read(Counter counter) const {
  unsigned long long value = 0;
  return counter != nullptr && counter(card_, &value) == 0 ? std::optional(value) : std::nullopt;
}

bool Sensors::is_throttled() const {
  constexpr unsigned long long kSlowdowns = 0x8 | 0x20 | 0x40 | 0x80;
  return (read(throttle_reasons_).value_or(0) & kSlowdowns) != 0;
}

std::optional<CoreClock> Sensors::core_clock() const {
  constexpr unsigned long long kPowerCap = 0x4;
  const int64_t mhz = read(clock_, kMultiprocessorClock).value_or(0);
  if (mhz == 0) return std::nullopt;
  const bool is_capped = (read(throttle_reasons_).value_or(0) & kPowerCap) != 0;
  const int64_t top_mhz = is_capped ? read(top_clock_, kMultiprocessorClock).value_or(mhz) : mhz;
  return CoreClock{static_cast<double>(mhz),
                   static_cast<double>(std::max(top_mhz, mhz)) / static_cast<double>(mhz)};
}

// Counts the other processes on the card. Process ids mean nothing in a container, so one of the listed
// processes is assumed to be this one.
std::optional<int64_t> Sensors::other_processes() const {
  constexpr int kListIsTooShort = 7;
  unsigned count = 0;
  const int result = processes_ != nullptr ? processes_(device_, &count, nullptr) : -1;
  if (result != 0 && result != kListIsTooShort) return std::nullopt;
  // The first count may be too high, so fetch the list for the true one. Some drivers write larger entries
  // than the three words that NVML's header declares.
  constexpr size_t kWordsOfOne = 8;
  std::vector<uint64_t> list(kWordsOfOne * count);
  if (count > 0 && processes_(device_, &count, list.data()) != 0) return std::nullopt;
  return std::max(count, 1U) - 1;
}

Sizes Sensors::conditions() const {
  Sizes known;
  for (const auto& [name, value] : {std::pair{"clock_mhz", read(clock_, kMultiprocessorClock)},
                                    {"memory_clock_mhz", read(clock_, kMemoryClock)},
                                    {"temperature_c", read(temperature_, kChipTemperature)},
                                    {"other_processes", other_processes()}}) {
    if (value) known[name] = *value;
  }
  return known;
}

// The energy counter moves only every 20 to 100 ms, so the interval runs from one of its steps to another.
std::optional<double> Sensors::watts() const {
  constexpr int kStepsToSettle = 2;
  constexpr int kStepsToCount = 5;
  constexpr double kMinSeconds = 0.1;
  constexpr double kPatienceSeconds = 5;

  const double give_up_at = steady_seconds() + kPatienceSeconds;
  std::optional<unsigned long long> latest = millijoules();
  unsigned long long first = 0;
  double first_at = 0;
  for (int steps = 0; latest && steady_seconds() < give_up_at;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    const std::optional<unsigned long long> before = std::exchange(latest, millijoules());
    const double now = steady_seconds();
    if (!latest || latest <= before) continue;
    if (++steps == kStepsToSettle) std::tie(first, first_at) = std::pair(*latest, now);
    if (steps >= kStepsToSettle + kStepsToCount && now - first_at >= kMinSeconds)
      return static_cast<double>(*latest - first) / 1000 / (now - first_at);
  }
  return std::nullopt;
}

}  // namespace tunefarm::cuda
