#pragma once

#include "backends/cuda/tuning/memory.h"

namespace tunefarm::cuda {

// Times work on the device by its events. A gate holds the stream back until all of the work is queued, so
// that the host's delays are not part of the time. Methods throw VariantFailure.
class Stopwatch {
 public:
  // The driver's queue takes at least this many launches without waiting for the device.
  static constexpr size_t kMaxGatedLaunches = 30;

  explicit Stopwatch(const Tools& tools) : tools_(tools), start_(make_event()), stop_(make_event()) {}

  // Runs the calls `rounds` times in a row, and returns the total milliseconds. The driver may wait for the
  // device at a kernel's first launch, which therefore must not be gated.
  double time(std::span<const Call> calls, size_t rounds, bool is_gated);
  // Fills the L2 cache with other data.
  void evict_cache();

 private:
  const Tools& tools_;
  Owned<Event> start_;
  Owned<Event> stop_;
  std::optional<Memory> other_data_;
  int gate_time_outs_ = 0;  // in a row
};

}  // namespace tunefarm::cuda
