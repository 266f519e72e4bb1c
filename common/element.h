#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace tunefarm {

// clang-format off
enum class ElementType : uint8_t {
  kInt8, kUint8, kInt16, kUint16, kInt32, kUint32, kInt64, kUint64, kHalf, kBfloat16, kFloat32, kFloat64,
  kFloat8E4m3, kFloat8E5m2,
};
// clang-format on

// Holds every value of every element type exactly.
using WideNumber = long double;

// The type of a scalar or of a buffer's elements.
struct ElementTraits {
  ElementType type;
  std::string_view name;
  std::string_view opencl_name;
  std::string_view numpy_code;
  size_t bytes;
  bool is_floating_point;  // whether it is a floating-point type
  WideNumber lowest;
  WideNumber highest;
  double default_rtol;
  // The bits of a signalling NaN, which stays one with any bits of `nan_payload` added. Arithmetic on it
  // changes its bits.
  uint64_t signalling_nan;
  uint64_t nan_payload;

  WideNumber (*load)(const char* from);
  // Stores a number, rounding to nearest for a floating-point type. holds() must be true of the number.
  void (*store)(WideNumber number, char* to);

  [[nodiscard]] bool holds(WideNumber number) const;
  // Returns the number of stored mantissa bits, or 0 for an integer type.
  [[nodiscard]] int fraction_bits() const;
};

const std::vector<ElementTraits>& element_types();
// Returns the type with this `opencl_name`, or null if there is none.
const ElementTraits* find_opencl_type(std::string_view name);
inline const ElementTraits& traits_of(ElementType type) { return element_types()[static_cast<size_t>(type)]; }

}  // namespace tunefarm
