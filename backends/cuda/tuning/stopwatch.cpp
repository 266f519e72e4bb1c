#include "backends/cuda/tuning/stopwatch.h"

namespace tunefarm::cuda {

double Stopwatch::time(std::span<const Call> calls, size_t rounds, bool is_gated) {
  constexpr double kGateSeconds = 0.2;
  // Gating stops after this many timeouts in a row. Under a profiler, or CUDA_LAUNCH_BLOCKING, each launch
  // waits for the device, and no gate is opened in time.
  constexpr int kMaxTimeOuts = 3;
  is_gated = is_gated && gate_time_outs_ < kMaxTimeOuts && calls.size() * rounds <= kMaxGatedLaunches;
  if (is_gated) tools_.enqueue_gate(kGateSeconds);
  {
    // The gate opens at the end of this block, even if a launch throws.
    const auto open = [](volatile Tools::Signals* signals) { signals->gate_is_open = 1; };
    const std::unique_ptr<volatile Tools::Signals, decltype(open)> opener(&tools_.signals());
    check(driver().EventRecord(start_.get(), tools_.stream()), "recording an event");
    for (size_t round = 0; round < rounds; ++round) {
      for (const Call& call : calls) call.enqueue(tools_.stream());
    }
    check(driver().EventRecord(stop_.get(), tools_.stream()), "recording an event");
  }

  tools_.wait(calls.size() == 1 ? "running " + *calls[0].name : "running the launches");
  if (is_gated) gate_time_outs_ = tools_.signals().gate_timed_out != 0 ? gate_time_outs_ + 1 : 0;
  float milliseconds = 0;
  check(driver().EventElapsedTime(&milliseconds, start_.get(), stop_.get()), "reading the events");
  return milliseconds;
}

void Stopwatch::evict_cache() {
  const auto bytes = static_cast<size_t>(tools_.gpu().fact(DeviceFact::kL2Bytes));
  if (bytes == 0) return;
  if (!other_data_) {
    // A kernel can mark lines as persisting, and those would outlast the eviction, so no room is left for
    // them. Cards before Ampere have no such lines, and refuse the call.
    driver().CtxSetLimit(Limit::kPersistingL2Bytes, 0);
    other_data_.emplace(tools_, bytes, 0);
  }
  check(driver().MemsetD8Async(other_data_->start(), 0, bytes, tools_.stream()), "clearing the cache");
}

}  // namespace tunefarm::cuda
