#include "backends/cuda/driver.h"

#include <fmt/format.h>

#include "backends/accelerator.h"
#include "backends/library.h"

namespace tunefarm::cuda {
namespace {

std::string explain(const Driver& calls, Result result) {
  const char* name = nullptr;
  const char* meaning = nullptr;
  calls.GetErrorName(result, &name);
  calls.GetErrorString(result, &meaning);
  if (name == nullptr || meaning == nullptr) return fmt::format("CUDA error {}", static_cast<int>(result));
  return fmt::format("{} ({})", name, meaning);
}

// Loads libcuda, checks that it is a real driver of CUDA 12 or later, and initializes it.
Driver load_driver() {
  constexpr std::string_view kFileName = "libcuda.so.";
  const Library library("libcuda.so.1");
  if (!library) throw std::runtime_error("NVIDIA's driver is not installed: " + library.trouble());

  Driver calls{};
  int version = 0;
  library.require(calls.DriverGetVersion, "cuDriverGetVersion");
  if (calls.DriverGetVersion(&version) == Result::kStubLibrary) {
    throw std::runtime_error(
        fmt::format("{} is the toolkit's stub, not a driver; take its folder out of LD_LIBRARY_PATH",
                    library.file().string()));
  }
  calls.release = version / 1000;
  calls.version = fmt::format("CUDA {}.{}", calls.release, version % 1000 / 10);
  if (version < kMinDriverVersion)
    throw std::runtime_error(fmt::format("the driver is for {}; CUDA 12 or later is needed", calls.version));
  if (const std::string file = library.file().filename(); file.size() > kFileName.size() + 1)
    calls.version += ", driver " + file.substr(kFileName.size());

  // cuEventElapsedTime_v2 came with CUDA 12.8, and takes the same parameters as the first version.
  if (!library.find(calls.EventElapsedTime, "cuEventElapsedTime_v2"))
    library.require(calls.EventElapsedTime, "cuEventElapsedTime");
#define TUNEFARM_LOAD(name, version, ...) \
  if (calls.name == nullptr) library.require(calls.name, "cu" #name #version);
  TUNEFARM_CUDA_CALLS(TUNEFARM_LOAD)
#undef TUNEFARM_LOAD

  if (const Result result = calls.Init(0); result != Result::kSuccess)
    throw std::runtime_error("the driver does not start: " + explain(calls, result));
  return calls;
}

bool is_kernel_fault(Result result) {
  using enum Result;
  return result == kIllegalAddress || result == kWatchdog || result == kAssert ||
         (kHardwareStack <= result && result <= kLaunchFailed) || result == kTensorMemoryLeak;
}

}  // namespace

const Driver& driver() {
  static const Driver& calls = *new Driver(load_driver());  // applications may launch during exit()
  return calls;
}

void check(Result result, std::string_view action) {
  using enum Result;
  if (result == kSuccess) return;
  std::string evidence = fmt::format("{} failed with {}", action, explain(driver(), result));
  // A watchdog's timeout is machine-bound, since only a card that drives a display has a watchdog.
  if (is_kernel_fault(result)) throw VariantFailure(failure(Status::kCrash, evidence), result == kWatchdog);
  const bool is_too_large = result == kOutOfResources || result == kInvalidClusterSize;
  Outcome outcome =
      failure(is_too_large || result == kOutOfMemory ? Status::kOverLimits : Status::kLaunchError, evidence);
  throw VariantFailure(std::move(outcome), !is_too_large && result != kInvalidValue);
}

Owned<Event> make_event(unsigned flags) {
  Event event = nullptr;
  check(driver().EventCreate(&event, flags), "creating an event");
  return Owned<Event>(event);
}

}  // namespace tunefarm::cuda
