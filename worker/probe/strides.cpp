#include "worker/probe/strides.h"

#include <unistd.h>

namespace tunefarm::probe {
namespace {

constexpr int64_t kRows = 1024;
constexpr int64_t kReaders = 4096;
constexpr int64_t kRowBytes = 128;
constexpr int64_t kPasses = 16;
constexpr int64_t kStep = 256;
constexpr int64_t kSteps = 64;
constexpr double kDip = 1.4;

class Sweeper {
 public:
  explicit Sweeper(ProbeRunner& runner) : runner_(runner) {}

  StrideSweep run() {
    std::map<int64_t, double> dips;
    for (int64_t stride = 2 * kStep; stride <= 2 * kSteps * kStep && fits(stride);
         stride += stride < kSteps * kStep ? kStep : stride) {
      if (const double depth = depth_at(stride); depth >= kDip) dips[stride] = depth;
    }
    StrideSweep sweep;
    if (!dips.empty()) find_partitions(dips, sweep);
    if (!sweep.partitions) sweep.slow_strides = std::move(dips);
    for (const auto& [stride, time_ms] : times_)
      sweep.gbps[stride] = kReaders * kRowBytes * kPasses / time_ms / 1e6;
    return sweep;
  }

 private:
  [[nodiscard]] bool fits(int64_t stride) const {
    return kRows * (stride + kStep) <= runner_.device().limits.max_buffer / 2;
  }

  double measure(int64_t stride, int64_t offset = 0) {
    return runner_.time_ms({{{"STRIDES", 1}},
                            stride / 4,
                            offset / 4,
                            kRows * stride + offset,
                            kReaders * kRowBytes / 4 / runner_.group_items(),
                            runner_.group_items()});
  }
  double time_at(int64_t stride) {
    const auto known = times_.find(stride);
    return known != times_.end() ? known->second : times_[stride] = measure(stride);
  }

  // Returns how many times slower a stride is than its faster neighbour. Interference only ever adds time, so
  // a dip must show in three measurements.
  double depth_at(int64_t stride) {
    const double beside = std::min(time_at(stride - kStep), time_at(stride + kStep));
    for (int again = 0; again < 2 && time_at(stride) >= kDip * beside; ++again)
      times_[stride] = std::min(times_[stride], measure(stride));
    return time_at(stride) / beside;
  }

  // Infers the number and width of the memory partitions, and leaves `sweep` unchanged if the dips do not
  // fit. Without a hash, a stride of s widths reaches P / gcd(s, P) of P partitions, so the deepest dips lie
  // P widths apart.
  void find_partitions(const std::map<int64_t, double>& dips, StrideSweep& sweep) {
    constexpr double kAsDeep = 0.75;
    constexpr double kMinShareOfIdeal = 0.3;
    double slowest = 0;
    for (const auto& dip : dips) slowest = std::max(slowest, time_at(dip.first));
    int64_t period = std::ranges::find_if(dips, [&](const auto& dip) {
                       return time_at(dip.first) > 0.6 * slowest;
                     })->first;
    const double camped = time_at(period);
    const double depth = dips.at(period);

    // Every multiple of the period must be about as slow.
    for (int64_t stride = 2 * period; (stride <= kSteps * kStep || stride <= 3 * period) && fits(stride);
         stride += period) {
      if (time_at(stride) < kAsDeep * camped) return;
    }
    if (period % (2 * kStep) != 0 && measure(period / 2) > kAsDeep * camped) period /= 2;

    // Find the width: shift every other row until it is in the next partition, where the time halves.
    int64_t width = kRowBytes;
    while (width < period && measure(period, width) > kAsDeep * camped) width *= 2;
    const int64_t count = period / width;

    // A CPU's caches have sets that repeat within a page, and these look like partitions.
    const bool is_of_caches = runner_.device().type == "cpu" &&
                              (sysconf(_SC_PAGESIZE) % period == 0 || period % sysconf(_SC_PAGESIZE) == 0);
    if (period % width != 0 || count < 2 || depth < kMinShareOfIdeal * static_cast<double>(count) ||
        is_of_caches)
      return;
    sweep.partitions = count;
    sweep.partition_bytes = width;
  }

  ProbeRunner& runner_;
  std::map<int64_t, double> times_;
};

}  // namespace

StrideSweep sweep_strides(ProbeRunner& runner) { return Sweeper(runner).run(); }

}  // namespace tunefarm::probe
