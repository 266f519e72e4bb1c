// libnvidia-ml.so.1. The toolkit has no nvml.h, so its values are repeated here.
#include <unistd.h>

#include <atomic>

#include "tests/cuda/cards.h"
#include "tests/cuda/folder.h"
#include "tests/cuda/occupancy.h"
#include "tests/cuda/sensors.h"

namespace standin {

enum class NvmlResult : int {
  kSuccess = 0,
  kUninitialized = 1,
  kInvalidArgument = 2,
  kNotSupported = 3,
  kNotFound = 6,
  kInsufficientSize = 7,
  kDriverNotLoaded = 9,
  kGpuIsLost = 15,
};

enum class NvmlClock : int { kGraphics, kMultiprocessor, kMemory, kVideo };

struct NvmlProcess {
  unsigned pid;
  unsigned long long used_bytes;
  unsigned gpu_instance, compute_instance;
};

struct NvmlMemory {
  unsigned long long total_bytes, free_bytes, used_bytes;
};

namespace {

constexpr unsigned long long kSoftwarePowerCap = 0x4;
constexpr unsigned long long kSoftwareThermalSlowdown = 0x20;
constexpr int kThrottledClockMhz = kBoostClockMhz / 3;

std::atomic<int> nvml_holds = 0;

// NVML also has handles for the cards that are split.
std::vector<Card> cards_and_parents() {
  std::vector<Card> cards = installed_cards();
  for (const Card& card : installed_cards()) {
    if (card.instance == 1) cards.push_back(card.parent());
  }
  return cards;
}

const std::vector<Card>& nvml_cards() {
  static const auto& cards = *new std::vector<Card>(cards_and_parents());
  return cards;
}

NvmlResult nvml_misuse(const char* name, NvmlResult result) {
  violation(
      text(name, result == NvmlResult::kUninitialized ? ": NVML is not initialised" : ": a bad argument"));
  return result;
}

NvmlResult check_handle(const char* name, const Card* device, bool arguments_are_valid) {
  if (nvml_holds == 0) return nvml_misuse(name, NvmlResult::kUninitialized);
  for (const Card& card : nvml_cards()) {
    if (&card == device && arguments_are_valid)
      return card.is_lost() ? NvmlResult::kGpuIsLost : NvmlResult::kSuccess;
  }
  return nvml_misuse(name, NvmlResult::kInvalidArgument);
}

// Sensors belong to a whole card.
NvmlResult check_query(const char* name, const Card* device, bool arguments_are_valid) {
  const NvmlResult result = check_handle(name, device, arguments_are_valid);
  return result == NvmlResult::kSuccess && device->is_mig_instance() ? NvmlResult::kNotSupported : result;
}

NvmlResult read_clock(const char* name, const Card* device, NvmlClock clock, unsigned* mhz, int core_mhz) {
  const NvmlResult result =
      check_query(name, device, mhz && clock >= NvmlClock::kGraphics && clock <= NvmlClock::kVideo);
  if (result == NvmlResult::kSuccess)
    *mhz = static_cast<unsigned>(clock == NvmlClock::kMemory ? kMemoryClockMhz : core_mhz);
  return result;
}

}  // namespace

extern "C" {

NvmlResult nvmlInit_v2() {
  if (is_set("STANDIN_NO_NVML")) return NvmlResult::kDriverNotLoaded;
  ++nvml_holds;
  return NvmlResult::kSuccess;
}

NvmlResult nvmlShutdown() {
  if (nvml_holds == 0) return nvml_misuse(__func__, NvmlResult::kUninitialized);
  --nvml_holds;
  return NvmlResult::kSuccess;
}

const char* nvmlErrorString(NvmlResult result) {
  switch (result) {
    case NvmlResult::kSuccess:
      return "Success";
    case NvmlResult::kUninitialized:
      return "Uninitialized";
    case NvmlResult::kInvalidArgument:
      return "Invalid Argument";
    case NvmlResult::kNotSupported:
      return "Not Supported";
    case NvmlResult::kNotFound:
      return "Not Found";
    case NvmlResult::kInsufficientSize:
      return "Insufficient Size";
    case NvmlResult::kDriverNotLoaded:
      return "Driver Not Loaded";
    case NvmlResult::kGpuIsLost:
      return "GPU is lost";
  }
  return "Unknown Error";
}

NvmlResult nvmlSystemGetDriverVersion(char* version, unsigned length) {
  if (nvml_holds == 0) return nvml_misuse(__func__, NvmlResult::kUninitialized);
  if (!version) return nvml_misuse(__func__, NvmlResult::kInvalidArgument);
  const std::string_view number = driver_version() >= 13000 ? "580.00.00" : "525.00.00";
  if (length <= number.size()) return NvmlResult::kInsufficientSize;
  version[number.copy(version, length)] = '\0';
  return NvmlResult::kSuccess;
}

NvmlResult nvmlDeviceGetHandleByUUID(const char* uuid, const Card** device) {
  if (nvml_holds == 0) return nvml_misuse(__func__, NvmlResult::kUninitialized);
  if (!uuid || !device) return nvml_misuse(__func__, NvmlResult::kInvalidArgument);
  for (const Card& card : nvml_cards()) {
    if (card.uuid_text() == uuid) return check_handle(__func__, *device = &card, true);
  }
  return NvmlResult::kNotFound;
}

NvmlResult nvmlDeviceGetDeviceHandleFromMigDeviceHandle(const Card* instance, const Card** device) {
  const NvmlResult result = check_handle(__func__, instance, device);
  if (result != NvmlResult::kSuccess) return result;
  if (!instance->is_mig_instance()) return nvml_misuse(__func__, NvmlResult::kInvalidArgument);
  return nvmlDeviceGetHandleByUUID(instance->parent().uuid_text().c_str(), device);
}

// Only contexts count as used memory.
NvmlResult nvmlDeviceGetMemoryInfo(const Card* device, NvmlMemory* memory) {
  constexpr unsigned long long kTotalBytes = 64ULL << 30;
  constexpr unsigned long long kBytesOfAContext = 500 << 20;
  const NvmlResult result = check_handle(__func__, device, memory);
  if (result != NvmlResult::kSuccess) return result;
  const unsigned long long used_bytes =
      kBytesOfAContext * static_cast<unsigned>(seats_taken_in(contexts_on(*device)));
  *memory = {kTotalBytes, kTotalBytes - used_bytes, used_bytes};
  return result;
}

NvmlResult nvmlDeviceGetClockInfo(const Card* device, NvmlClock clock, unsigned* mhz) {
  const auto capped_mhz = static_cast<int>(kBoostClockMhz * standin_clock_share());
  return read_clock(__func__, device, clock, mhz, standin_is_throttled() ? kThrottledClockMhz : capped_mhz);
}

NvmlResult nvmlDeviceGetMaxClockInfo(const Card* device, NvmlClock clock, unsigned* mhz) {
  return read_clock(__func__, device, clock, mhz, kBoostClockMhz);
}

NvmlResult nvmlDeviceGetTemperature(const Card* device, int sensor, unsigned* celsius) {
  const NvmlResult result = check_query(__func__, device, celsius && sensor == 0);
  if (result == NvmlResult::kSuccess) *celsius = standin_is_throttled() ? 90 : 45;
  return result;
}

NvmlResult nvmlDeviceGetCurrentClocksThrottleReasons(const Card* device, unsigned long long* reasons) {
  const NvmlResult result = check_query(__func__, device, reasons);
  if (result != NvmlResult::kSuccess) return result;
  *reasons = (standin_is_throttled() ? kSoftwareThermalSlowdown : 0) |
             (standin_clock_share() < 1 ? kSoftwarePowerCap : 0);
  return result;
}

NvmlResult nvmlDeviceGetCurrentClocksEventReasons(const Card* device, unsigned long long* reasons) {
  return nvmlDeviceGetCurrentClocksThrottleReasons(device, reasons);
}

NvmlResult nvmlDeviceGetTotalEnergyConsumption(const Card* device, unsigned long long* millijoules) {
  const NvmlResult result = check_query(__func__, device, millijoules);
  if (result != NvmlResult::kSuccess) return result;
  if (is_set("STANDIN_NO_ENERGY")) return NvmlResult::kNotSupported;
  *millijoules = standin_millijoules(device->number);
  return result;
}

NvmlResult nvmlDeviceGetComputeRunningProcesses_v3(const Card* device, unsigned* count,
                                                   NvmlProcess* processes) {
  const NvmlResult result = check_handle(__func__, device, count && (processes || *count == 0));
  if (result != NvmlResult::kSuccess) return result;
  const unsigned room = *count;
  *count = 1 + static_cast<unsigned>(number_setting("STANDIN_OTHER_PROCESSES", 0));
  if (room < *count) return NvmlResult::kInsufficientSize;
  constexpr unsigned kBeyondAnyPid = 1 << 22;
  for (unsigned index = 0; index < *count; ++index) {
    processes[index] = {index == 0 ? static_cast<unsigned>(getpid()) : kBeyondAnyPid + index, 256 << 20, ~0U,
                        ~0U};
  }
  return result;
}
}

}  // namespace standin
