#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>

// The host's copy of the code that it shares with the devices.
namespace tunefarm::data {

using U32 = uint32_t;
using U64 = uint64_t;
using I64 = int64_t;
__extension__ using U128 = unsigned __int128;

[[gnu::always_inline]] inline bool is_power_of_two(U32 number) { return (number & (number - 1)) == 0; }

// Returns the upper half of the product. Vector units are slow at that, and for a power of two it is a shift.
// The factor must not be 0.
[[gnu::always_inline]] inline U32 narrow_high_product(U32 bits, U32 factor) {
  if (is_power_of_two(factor)) return bits >> 1 >> __builtin_clz(factor);
  return static_cast<U32>(static_cast<U64>(bits) * factor >> 32);
}

#define TOOL [[gnu::always_inline]] inline
#define LEADING_ZEROS(bits) std::countl_zero(bits)
#define HIGH_PRODUCT(one, other) static_cast<U64>(static_cast<U128>(one) * (other) >> 64)
#define NARROW_HIGH_PRODUCT narrow_high_product
#define BITS_OF_NEAREST_FLOAT(number) std::bit_cast<U32>(static_cast<float>(number))

#include "backends/data/generator.c"
#include "backends/data/survey.c"

#undef TOOL
#undef LEADING_ZEROS
#undef HIGH_PRODUCT
#undef NARROW_HIGH_PRODUCT
#undef BITS_OF_NEAREST_FLOAT

static_assert(std::has_unique_object_representations_v<Job>,
              "with padding, a device might lay it out differently");

}  // namespace tunefarm::data
