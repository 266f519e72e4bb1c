#include "common/clocks.h"

#include <algorithm>
#include <cmath>

#include "common/statistics.h"

namespace tunefarm {

// It pairs a series' slowest clock with its fastest, the second slowest with the second fastest, and so on.
// The median of the pairs' slopes is not moved by a few times that suffered interference.
std::optional<double> clock_exponent_of(std::vector<std::vector<ClockedTime>> series) {
  constexpr double kTellingRatio = 1.03;  // between closer clocks, a slope is mostly noise
  std::vector<double> slopes;
  for (std::vector<ClockedTime>& times : series) {
    std::ranges::stable_sort(times, {}, &ClockedTime::clock_mhz);
    for (size_t rank = 0; 2 * rank + 1 < times.size(); ++rank) {
      const ClockedTime& slow = times[rank];
      const ClockedTime& fast = times[times.size() - 1 - rank];
      const double ratio = fast.clock_mhz / slow.clock_mhz;
      if (ratio >= kTellingRatio) slopes.push_back(std::log(slow.time_ms / fast.time_ms) / std::log(ratio));
    }
  }
  if (slopes.empty()) return std::nullopt;
  return std::clamp(median_of(std::move(slopes)), 0.0, 1.0);
}

double time_at_clock(const ClockedTime& taken, double clock_mhz, double exponent) {
  return taken.time_ms * std::pow(taken.clock_mhz / clock_mhz, exponent);
}

}  // namespace tunefarm
