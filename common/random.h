#pragma once

#include <cstdint>
#include <random>
#include <utility>
#include <vector>

namespace tunefarm {

// Seeded draws that are the same with every standard library: the engine is specified by the
// standard, but its distributions and std::shuffle are not.
class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  uint64_t bits() { return engine_(); }

  // Even over [0, bound); bound must be positive.
  uint64_t below(uint64_t bound) {
    const uint64_t uneven = -bound % bound;
    uint64_t draw = bits();
    while (draw < uneven) draw = bits();
    return draw % bound;
  }

  // Even over [0, 1).
  double unit() { return static_cast<double>(bits() >> 11) * 0x1p-53; }

  template <class T>
  void shuffle(std::vector<T>& items) {
    for (size_t i = items.size(); i > 1; --i) std::swap(items[i - 1], items[below(i)]);
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace tunefarm
