#pragma once

#include <cstdint>
#include <span>
#include <string_view>

// The floating types of tensor cores, and their arithmetic.
namespace standin::ptx {

struct Format {
  std::string_view name;
  unsigned bytes;
  int exponent_bits, fraction_bits;
  bool has_infinity = true;
};

// One of f16, bf16, tf32, e4m3, e5m2 and f64.
const Format& format_named(std::string_view name);

// Reads values that lie end to end. Of a tf32, the low 13 bits are ignored.
void decode(const Format& format, const void* from, std::span<double> to);

// Rounds to the nearest value of one or two bytes, and to the even one of two that are as near.
uint32_t encode(const Format& format, double value, bool saturates = false);

// Adds a b to the sums. As in tensor cores, a sum is rounded toward zero, which here happens once. All three
// lie by rows, and the numbers of rows and columns are multiples of 8.
void add_product(const double* a, const double* b, float* sums, unsigned rows, unsigned columns,
                 unsigned depth);

}  // namespace standin::ptx
