#include "common/element.h"

#include <Eigen/Core>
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

}  // namespace

bool ElementTraits::holds(WideNumber number) const {
  if (is_real && !std::isfinite(number)) return true;
  return lowest <= number && number <= highest && (is_real || std::trunc(number) == number);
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
      describe_type<double>(kFloat64, "float64", "double", "f8", 1e-12, 0x7ff4000000000000, 0xffffffff)};
  return types;
}

}  // namespace tunefarm
