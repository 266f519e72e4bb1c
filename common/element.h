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
  bool is_real;
  WideNumber lowest;
  WideNumber highest;
  double default_rtol;
  // With any of `nan_payload` added, a signalling NaN: arithmetic on it changes its bits.
  uint64_t signalling_nan;
  uint64_t nan_payload;

  WideNumber (*load)(const char* from);
  // Rounds a real to the nearest. The number must be one that the type holds().
  void (*store)(WideNumber number, char* to);

  [[nodiscard]] bool holds(WideNumber number) const;
  // 0 for an integer.
  [[nodiscard]] int fraction_bits() const;
};

const std::vector<ElementTraits>& element_types();
// Null where no type has this `opencl_name`.
const ElementTraits* find_opencl_type(std::string_view name);
inline const ElementTraits& traits_of(ElementType type) { return element_types()[static_cast<size_t>(type)]; }

}  // namespace tunefarm
