#include "tests/cuda/ptx/numbers.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <functional>
#include <vector>

namespace standin::ptx {
namespace {

constexpr std::array<Format, 6> kFormats{{{"f16", 2, 5, 10},
                                          {"bf16", 2, 8, 7},
                                          {"e4m3", 1, 4, 3, false},
                                          {"e5m2", 1, 5, 2},
                                          {"tf32", 4, 8, 10},
                                          {"f64", 8, 11, 52}}};

int bias_of(const Format& format) { return (1 << (format.exponent_bits - 1)) - 1; }
uint32_t sign_bit(const Format& format) { return 1U << (8 * format.bytes - 1); }
uint32_t not_a_number(const Format& format) { return sign_bit(format) - 1; }
uint32_t largest_finite(const Format& format) {
  return not_a_number(format) - (format.has_infinity ? 1U << format.fraction_bits : 1);
}

double magnitude_of(const Format& format, uint32_t bits) {
  if (bits > largest_finite(format))
    return format.has_infinity && bits == largest_finite(format) + 1 ? INFINITY : NAN;
  const uint32_t exponent = std::max(1U, bits >> format.fraction_bits);
  const uint32_t significand = bits - ((exponent - 1) << format.fraction_bits);
  return std::ldexp(significand, static_cast<int>(exponent) - bias_of(format) - format.fraction_bits);
}

// Every value of a format of one or two bytes.
const float* table_of(const Format& format) {
  static auto& tables = *new std::array<std::vector<float>, kFormats.size()>;
  std::vector<float>& table = tables[static_cast<size_t>(&format - kFormats.data())];
  if (table.empty()) {
    for (const double sign : {1.0, -1.0}) {
      for (uint32_t bits = 0; bits < sign_bit(format); ++bits)
        table.push_back(static_cast<float>(sign * magnitude_of(format, bits)));
    }
  }
  return table.data();
}

template <class Bits, class Convert>
void decode_each(const void* from, std::span<double> to, const Convert& convert) {
  for (size_t place = 0; place < to.size(); ++place) {
    Bits bits;
    std::memcpy(&bits, static_cast<const char*>(from) + place * sizeof bits, sizeof bits);
    to[place] = convert(bits);
  }
}

}  // namespace

const Format& format_named(std::string_view name) {
  return *std::find_if(kFormats.begin(), kFormats.end(),
                       [&](const Format& format) { return format.name == name; });
}

void decode(const Format& format, const void* from, std::span<double> to) {
  if (format.bytes == 8) return decode_each<double>(from, to, std::identity{});
  if (format.bytes == 4)
    return decode_each<uint32_t>(from, to,
                                 [](uint32_t bits) { return std::bit_cast<float>(bits >> 13 << 13); });
  const auto look_up = [table = table_of(format)](unsigned bits) { return table[bits]; };
  if (format.bytes == 2) return decode_each<uint16_t>(from, to, look_up);
  decode_each<uint8_t>(from, to, look_up);
}

uint32_t encode(const Format& format, double value, bool saturates) {
  if (std::isnan(value)) return not_a_number(format);
  const int least_exponent = 1 - bias_of(format);
  const int exponent = std::clamp(std::ilogb(value), least_exponent, bias_of(format) + 2);
  const double significand = std::nearbyint(std::ldexp(std::abs(value), format.fraction_bits - exponent));
  // The significand's leading bit, and a carry from its rounding, add to the exponent's bits.
  const double bits = significand + ((exponent - least_exponent) << format.fraction_bits);
  const double most = largest_finite(format) + (saturates ? 0 : 1);
  return static_cast<uint32_t>(std::min(bits, most)) | (std::signbit(value) ? sign_bit(format) : 0);
}

// The products are exact in doubles, so every clone gives the same sums.
[[gnu::target_clones("avx2", "default")]] void add_product(const double* a, const double* b, float* sums,
                                                           unsigned rows, unsigned columns, unsigned depth) {
  using Doubles [[gnu::vector_size(32), gnu::aligned(8), gnu::may_alias]] = double;
  using Floats [[gnu::vector_size(16), gnu::aligned(4), gnu::may_alias]] = float;
  using Bits [[gnu::vector_size(32)]] = uint64_t;
  constexpr unsigned kRowsAtOnce = 8;
  constexpr int kBitsBeyondFloat = 29;
  for (size_t top = 0; top < rows; top += kRowsAtOnce) {
    for (size_t left = 0; left < columns; left += 4) {
      Doubles totals[kRowsAtOnce]{};
      for (size_t step = 0; step < depth; ++step) {
        const Doubles factors = *reinterpret_cast<const Doubles*>(b + step * columns + left);
#pragma GCC unroll 8
        for (size_t row = 0; row < kRowsAtOnce; ++row) totals[row] += a[(top + row) * depth + step] * factors;
      }
#pragma GCC unroll 8
      for (size_t row = 0; row < kRowsAtOnce; ++row) {
        Floats& four = *reinterpret_cast<Floats*>(sums + (top + row) * columns + left);
        const auto exact = reinterpret_cast<Bits>(totals[row] + __builtin_convertvector(four, Doubles));
        four = __builtin_convertvector(
            reinterpret_cast<Doubles>(exact >> kBitsBeyondFloat << kBitsBeyondFloat), Floats);
      }
    }
  }
}

}  // namespace standin::ptx
