#include "simulator/shrinking.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace tunefarm::sim {
namespace {

// Returns the odd part of the greatest common divisor of `size` and the product of the positive integer
// parameters.
int64_t odd_factor_of(int64_t size, const Config& config) {
  int64_t factor = 1;
  for (const auto& setting : config) {
    if (setting.second.is_integer() && setting.second.integer() > 0)
      factor *= std::gcd(size / factor, setting.second.integer());
  }
  return factor >> std::countr_zero(static_cast<uint64_t>(factor));
}

}  // namespace

std::vector<Sizes> shrunk_from(const Sizes& tuned, const Config& config) {
  constexpr int64_t kMinSize = 16;
  std::vector<Sizes> all;
  for (int64_t maximum = int64_t{1} << 24; maximum >= kMinSize; maximum /= 2) {
    Sizes sizes = tuned;
    for (auto& entry : sizes) {
      if (entry.second <= maximum) continue;
      const int64_t factor = odd_factor_of(entry.second, config);
      const auto power = std::bit_ceil(static_cast<uint64_t>(std::max<int64_t>(maximum / factor, 1)));
      entry.second = std::min(entry.second, factor * static_cast<int64_t>(power));
    }
    if (sizes != (all.empty() ? tuned : all.back())) all.push_back(std::move(sizes));
  }
  return all;
}

}  // namespace tunefarm::sim
