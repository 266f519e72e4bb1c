#include "backends/data/patterns.h"

#include <algorithm>
#include <cmath>

namespace tunefarm::data {
namespace {

// A narrow pattern's numbers are below 2^30 and a wide one's below 2^62, so that a range's width fits a word.
constexpr int kNarrowBits = 30;
constexpr int kWideBits = 62;

uint64_t twos_complement(WideNumber whole) {
  return whole < 0 ? static_cast<uint64_t>(static_cast<int64_t>(whole)) : static_cast<uint64_t>(whole);
}

bool is_whole(WideNumber number) { return std::trunc(number) == number; }

// Returns the least value of a floating-point format that is not below the number.
WideNumber at_or_above(const Format& format, WideNumber number) {
  const int spacing = std::max(std::ilogb(number), format.min_exponent) - format.fraction_bits;
  return std::ldexp(std::ceil(std::ldexp(number, -spacing)), spacing);
}

Pattern random_integers(const ElementTraits& type, const RandomRange& range) {
  // From more choices than this, 32 random bits would pick some noticeably more often than others.
  constexpr WideNumber kMaxNarrowChoices = 1 << 24;
  const WideNumber step = range.step.value_or(1);
  const WideNumber choices = std::ceil((range.high - range.low) / step);
  const bool is_narrow = type.bytes <= sizeof(uint32_t) && choices <= kMaxNarrowChoices &&
                         std::max(-range.low, range.high) < (1 << kNarrowBits);
  return {.low = twos_complement(range.low),
          .stride = twos_complement(step),
          .last_step = twos_complement(choices - 1),
          .least = INT32_MIN,
          .most = INT32_MAX,
          .kind = is_narrow ? kNarrowIntegers : kWideIntegers};
}

// Sets the numbers of a pattern whose values go in steps. `span` and `step` are in its units.
void set_steps(Pattern& pattern, WideNumber low, WideNumber span, WideNumber step) {
  // A step such as 0.3 is not exact, and must not add a value that is the range's end but for rounding.
  constexpr WideNumber kForRounding = 1 - 0x1p-50L;
  const WideNumber stride = std::max<WideNumber>(std::round(std::min(step, span)), 1);
  pattern.low = twos_complement(std::round(low));
  pattern.stride = twos_complement(stride);
  pattern.last_step = twos_complement(std::ceil(span / std::max(stride, step) * kForRounding) - 1);
  pattern.least = pattern.kind == kNarrowFloats ? INT32_MIN : INT64_MIN;
  pattern.most = pattern.kind == kNarrowFloats ? INT32_MAX : INT64_MAX;
}

Pattern random_reals(const ElementTraits& type, const RandomRange& range) {
  const Format format = format_of(type);
  const int top = std::ilogb(std::max(std::abs(range.low), std::abs(range.high))) + 1;
  const auto is_whole_when_narrow = [&](WideNumber number) {
    return is_whole(std::ldexp(number, kNarrowBits - top));
  };
  const bool is_narrow =
      type.type == ElementType::kFloat32 && top - kNarrowBits + range.scale_exponent >= format.min_exponent &&
      (!range.step || (is_whole_when_narrow(range.low) && is_whole_when_narrow(*range.step)));
  const int exponent = top - (is_narrow ? kNarrowBits : kWideBits);
  const auto in_units = [&](WideNumber number) { return std::ldexp(number, -exponent); };

  Pattern pattern{.kind = is_narrow ? kNarrowFloats : kWideReals,
                  .exponent = exponent + range.scale_exponent};
  const WideNumber span = in_units(range.high - range.low);
  if (range.step) {
    set_steps(pattern, in_units(range.low), span, in_units(*range.step));
    return pattern;
  }

  // The numbers are odd, so that none is 0: a kernel may divide by its inputs.
  set_steps(pattern, 2 * std::floor(in_units(range.low) / 2) + 1, span, 2);
  // Rounding to the type must not leave the range. One that holds no value of the type gives its low end.
  const WideNumber least = std::ceil(in_units(at_or_above(format, range.low)));
  const WideNumber most = std::floor(in_units(-at_or_above(format, std::nextafter(-range.high, HUGE_VALL))));
  pattern.least = static_cast<int64_t>(least <= most ? least : in_units(range.low));
  pattern.most = static_cast<int64_t>(least <= most ? most : in_units(range.low));
  return pattern;
}

}  // namespace

Format format_of(const ElementTraits& type) {
  const int bytes = static_cast<int>(type.bytes);
  const uint64_t all_bits = UINT64_MAX >> (64 - 8 * bytes);
  const uint64_t sign = type.lowest < 0 ? all_bits ^ (all_bits >> 1) : 0;
  if (!type.is_floating_point) return {all_bits, all_bits, all_bits, sign, bytes};

  const int exponent_bits = 8 * bytes - 1 - type.fraction_bits();
  const uint64_t largest_finite = bits_of(type, type.highest);
  const bool has_infinity = type.type != ElementType::kFloat8E4m3;
  return {.magnitude_mask = all_bits >> 1,
          .largest_finite = largest_finite,
          .largest_number = largest_finite + (has_infinity ? 1 : 0),
          .bytes = bytes,
          .is_real = 1,
          .fraction_bits = type.fraction_bits(),
          .min_exponent = 2 - (1 << (exponent_bits - 1))};
}

uint64_t bits_of(const ElementTraits& type, WideNumber number) {
  uint64_t bits = 0;
  type.store(number, reinterpret_cast<char*>(&bits));
  return bits;
}

WideNumber value_of(const ElementTraits& type, uint64_t bits) {
  return type.load(reinterpret_cast<const char*>(&bits));
}

Pattern constant_pattern(const ElementTraits& type, WideNumber value) {
  return {.format = format_of(type), .low = bits_of(type, value), .kind = kMaskedBits};
}

Pattern poison_pattern(const ElementTraits& type, uint64_t seed) {
  return {.format = format_of(type),
          .seed = seed,
          .random_mask = type.is_floating_point ? type.nan_payload : UINT64_MAX,
          .low = type.signalling_nan,
          .kind = kMaskedBits};
}

Pattern permutation_pattern(const ElementTraits& type, size_t count, uint64_t seed) {
  return {.format = format_of(type),
          .seed = seed,
          .last_step = std::max<size_t>(count, 1) - 1,
          .kind = kPermutation};
}

Pattern random_pattern(const ElementTraits& type, const RandomRange& range, uint64_t seed) {
  Pattern pattern = type.is_floating_point ? random_reals(type, range) : random_integers(type, range);
  pattern.format = format_of(type);
  pattern.seed = seed;
  pattern.has_either_sign = range.has_either_sign ? 1 : 0;
  return pattern;
}

}  // namespace tunefarm::data
