#include "common/element.h"

#include <Eigen/Core>
#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>

namespace tunefarm {
namespace {

template <class T>
ElementTraits describe_type(ElementType type, std::string_view name, std::string_view opencl_name,
                            std::string_view numpy_code, double default_rtol = 0, uint64_t signalling_nan = 0,
                            uint64_t nan_payload = 0) {
  using Native = std::conditional_t<std::is_arithmetic_v<T>, T, float>;
  return {type,
          name,
          opencl_name,
          numpy_code,
          sizeof(T),
          !std::is_integral_v<T>,
          static_cast<WideNumber>(static_cast<Native>(std::numeric_limits<T>::lowest())),
          static_cast<WideNumber>(static_cast<Native>(std::numeric_limits<T>::max())),
          default_rtol,
          signalling_nan,
          nan_payload,
          [](const char* from) {
            T element;
            std::memcpy(static_cast<void*>(&element), from, sizeof element);
            return static_cast<WideNumber>(static_cast<Native>(element));
          },
          [](WideNumber number, char* to) {
            const T element(static_cast<Native>(number));
            std::memcpy(to, &element, sizeof element);
          }};
}

// The OCP 8-bit floating-point formats, E4M3 and E5M2. Only E5M2 has infinities.
template <int kFractionBits>
struct Float8 {
  static constexpr bool kHasInfinity = kFractionBits == 2;
  static constexpr int kMinExponent = kHasInfinity ? -14 : -6;
  static constexpr int kLargestCode = kHasInfinity ? 0x7b : 0x7e;
  static constexpr int kInfinity = kHasInfinity ? 0x7c : 0x7f;
  static constexpr int kNan = 0x7f;
  static constexpr int kSign = 0x80;

  static double magnitude(int code) {
    if (code > kLargestCode) return kHasInfinity && code == kInfinity ? INFINITY : NAN;
    const int binade = std::max((code >> kFractionBits) - 1, 0);
    return std::ldexp(code - (binade << kFractionBits), binade + kMinExponent - kFractionBits);
  }

  static WideNumber load(const char* from) {
    return ((*from & kSign) != 0 ? -1 : 1) * magnitude(*from & (kSign - 1));
  }

  static void store(WideNumber number, char* to) {
    int code = std::isnan(number) ? kNan : kInfinity;
    if (std::isfinite(number)) {
      const int exponent = std::max(std::ilogb(number), kMinExponent);
      const auto steps =
          static_cast<int>(std::nearbyint(std::ldexp(std::abs(number), kFractionBits - exponent)));
      code = ((exponent - kMinExponent) << kFractionBits) + steps;
    }
    *to = static_cast<char>(code | (std::signbit(number) ? kSign : 0));
  }

  // The default tolerance is one unit in the last place, because sums that differ in their last bits may
  // round to neighbouring values.
  static ElementTraits describe(ElementType type, std::string_view name) {
    const double largest = magnitude(kLargestCode);
    return {type,
            name,
            "",
            "",
            1,
            true,
            -largest,
            largest,
            std::ldexp(1, -kFractionBits),
            kHasInfinity ? 0x7d : kNan,
            kSign,
            load,
            store};
  }
};

}  // namespace

bool ElementTraits::holds(WideNumber number) const {
  if (is_floating_point && !std::isfinite(number)) return true;
  return lowest <= number && number <= highest && (is_floating_point || std::trunc(number) == number);
}

int ElementTraits::fraction_bits() const {
  constexpr std::array kOfReals{10, 7, 23, 52, 3, 2};
  return is_floating_point ? kOfReals.at(static_cast<size_t>(type) - static_cast<size_t>(ElementType::kHalf))
                           : 0;
}

const std::vector<ElementTraits>& element_types() {
  using enum ElementType;
  static const std::vector<ElementTraits> types{
      describe_type<int8_t>(kInt8, "int8", "char", "i1"),
      describe_type<uint8_t>(kUint8, "uint8", "uchar", "u1"),
      describe_type<int16_t>(kInt16, "int16", "short", "i2"),
      describe_type<uint16_t>(kUint16, "uint16", "ushort", "u2"),
      describe_type<int32_t>(kInt32, "int32", "int", "i4"),
      describe_type<uint32_t>(kUint32, "uint32", "uint", "u4"),
      describe_type<int64_t>(kInt64, "int64", "long", "i8"),
      describe_type<uint64_t>(kUint64, "uint64", "ulong", "u8"),
      describe_type<Eigen::half>(kHalf, "half", "half", "f2", 4e-3, 0x7d00, 0xff),
      describe_type<Eigen::bfloat16>(kBfloat16, "bfloat16", "", "", 2e-2, 0x7fa0, 0x1f),
      describe_type<float>(kFloat32, "float32", "float", "f4", 1e-5, 0x7fa00000, 0xfffff),
      describe_type<double>(kFloat64, "float64", "double", "f8", 1e-12, 0x7ff4000000000000, 0xffffffff),
      Float8<3>::describe(kFloat8E4m3, "float8_e4m3"),
      Float8<2>::describe(kFloat8E5m2, "float8_e5m2")};
  return types;
}

const ElementTraits* find_opencl_type(std::string_view name) {
  const auto found = std::ranges::find(element_types(), name, &ElementTraits::opencl_name);
  return name.empty() || found == element_types().end() ? nullptr : &*found;
}

}  // namespace tunefarm
