#pragma once

#include <cstdint>
#include <random>
#include <utility>
#include <vector>

namespace tunefarm {

// A seeded random generator that gives the same draws with every standard library. The standard specifies the
// engine, but not its distributions or std::shuffle.
class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  uint64_t bits() { return engine_(); }

  // Returns a uniform integer in [0, bound), by rejection sampling. `bound` must be positive.
  uint64_t below(uint64_t bound) {
    const uint64_t uneven = -bound % bound;
    uint64_t draw = bits();
    while (draw < uneven) draw = bits();
    return draw % bound;
  }

  // Returns a uniform number in [0, 1).
  double unit() { return static_cast<double>(bits() >> 11) * 0x1p-53; }

  // Shuffles the items with the Fisher-Yates algorithm.
  template <class T>
  void shuffle(std::vector<T>& items) {
    for (size_t i = items.size(); i > 1; --i) std::swap(items[i - 1], items[below(i)]);
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace tunefarm
