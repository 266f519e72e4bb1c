#pragma once

#include <optional>

#include "backends/data/portable.h"
#include "common/element.h"

// Turns a description of values into the whole numbers from which the generator makes them.
namespace tunefarm::data {

Format format_of(const ElementTraits& type);
// Returns the bits of the element that is nearest to the number, which the type must hold.
uint64_t bits_of(const ElementTraits& type, WideNumber number);
WideNumber value_of(const ElementTraits& type, uint64_t bits);

Pattern constant_pattern(const ElementTraits& type, WideNumber value);
// Returns elements that no kernel computes: signalling NaNs with random payloads, or random integers.
Pattern poison_pattern(const ElementTraits& type, uint64_t seed);
// Returns the numbers below `count` in a random order. It has no elements past that many.
Pattern permutation_pattern(const ElementTraits& type, size_t count, uint64_t seed);

// Uniform values from `low` up to, but not including, `high`.
struct RandomRange {
  WideNumber low;
  WideNumber high;
  std::optional<WideNumber> step;  // the values are `low` plus whole multiples of it
  bool has_either_sign = false;
  int scale_exponent = 0;  // reals are then multiplied by 2 to this power
};
Pattern random_pattern(const ElementTraits& type, const RandomRange& range, uint64_t seed);

}  // namespace tunefarm::data
