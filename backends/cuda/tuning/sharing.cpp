#include "backends/cuda/tuning/sharing.h"

#include <cstdlib>
#include <thread>

#include "common/system.h"

namespace tunefarm::cuda {
namespace {

ComputeMode compute_mode_of(const Gpu& gpu) {
  return static_cast<ComputeMode>(gpu.fact(DeviceFact::kComputeMode));
}

// Early drivers of CUDA 12 lack the attribute. There, the socket of MPS's control daemon tells.
bool is_under_mps(const Gpu& gpu) {
  int is_enabled = 0;
  if (driver().DeviceGetAttribute(&is_enabled, DeviceFact::kIsUnderMps, gpu.handle()) == Result::kSuccess)
    return is_enabled != 0;
  const char* chosen = std::getenv("CUDA_MPS_PIPE_DIRECTORY");
  const std::filesystem::path pipes = chosen != nullptr ? chosen : "/tmp/nvidia-mps";
  std::error_code unreadable;
  return exists(pipes / "control", unreadable);
}

// Asks for the context again for a while if the card is taken, as a process that has just been killed takes a
// moment to leave it.
Result retain_patiently(const Gpu& gpu, Context& context) {
  constexpr double kPatienceSeconds = 2;
  constexpr std::chrono::milliseconds kInterval(100);
  const double give_up_at = steady_seconds() + kPatienceSeconds;
  while (true) {
    const Result result = driver().DevicePrimaryCtxRetain(&context, gpu.handle());
    if (result != Result::kDeviceUnavailable || steady_seconds() > give_up_at) return result;
    std::this_thread::sleep_for(kInterval);
  }
}

}  // namespace

CardMode mode_of(const Gpu& gpu) {
  if (is_under_mps(gpu)) return CardMode::kMps;
  return compute_mode_of(gpu) == ComputeMode::kExclusiveProcess ? CardMode::kExclusive : CardMode::kDefault;
}

Context retain_context(const Gpu& gpu) {
  const ComputeMode mode = compute_mode_of(gpu);
  if (mode == ComputeMode::kProhibited)
    throw std::runtime_error(
        "its compute mode prohibits all contexts; root can change that with `nvidia-smi -c`");

  Context context = nullptr;
  const Result result = retain_patiently(gpu, context);
  if (result == Result::kDeviceUnavailable && mode == ComputeMode::kExclusiveProcess) {
    throw std::runtime_error(
        "the card is in exclusive-process mode, and another process holds it; `nvidia-smi` shows which. If "
        "that "
        "is your own PyTorch program, run it with TUNEFARM_MODE=record, and tune its recorded calls once it "
        "has "
        "ended");
  }
  check(result, "making a context");
  return context;
}

}  // namespace tunefarm::cuda
