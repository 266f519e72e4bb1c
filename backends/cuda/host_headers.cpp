// What stands in for the host's headers under NVRTC.

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "backends/cuda/unit.h"

namespace tunefarm::cuda {
namespace {

constexpr const char* kPreludeText = R"(
typedef unsigned int uint;
typedef unsigned short ushort;
#define INFINITY (1.0F / 0.0F)
#define NAN (0.0F / 0.0F)
#define HUGE_VAL (1.0 / 0.0)
#define HUGE_VALF INFINITY
#define M_E 2.7182818284590452354
#define M_LOG2E 1.4426950408889634074
#define M_LN2 0.69314718055994530942
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440
)";

// The types must be those that CCCL gives these names, which on a 64-bit host are not the host's.
constexpr const char* kIntegers = R"(
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long long int64_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned int uint32_t;
typedef unsigned long long uint64_t;
typedef int64_t intptr_t;
typedef uint64_t uintptr_t;
#define INT8_MIN (-128)
#define INT8_MAX 127
#define UINT8_MAX 255
#define INT16_MIN (-32768)
#define INT16_MAX 32767
#define UINT16_MAX 65535
#define INT32_MIN (-2147483647 - 1)
#define INT32_MAX 2147483647
#define UINT32_MAX 4294967295U
#define INT64_MIN (-9223372036854775807LL - 1)
#define INT64_MAX 9223372036854775807LL
#define UINT64_MAX 18446744073709551615ULL
namespace std {
using ::int8_t; using ::int16_t; using ::int32_t; using ::int64_t; using ::intptr_t;
using ::uint8_t; using ::uint16_t; using ::uint32_t; using ::uint64_t; using ::uintptr_t;
using ::size_t;
}
)";

constexpr const char* kIntegerLimits = R"(
#define CHAR_BIT 8
#define SHRT_MIN (-32768)
#define SHRT_MAX 32767
#define INT_MIN (-2147483647 - 1)
#define INT_MAX 2147483647
#define UINT_MAX 4294967295U
#define LLONG_MIN (-9223372036854775807LL - 1)
#define LLONG_MAX 9223372036854775807LL
#define ULLONG_MAX 18446744073709551615ULL
)";

constexpr const char* kRealLimits = R"(
#define FLT_MIN 0x1p-126F
#define FLT_MAX 0x1.fffffep127F
#define FLT_EPSILON 0x1p-23F
#define DBL_MIN 0x1p-1022
#define DBL_MAX 0x1.fffffffffffffp1023
#define DBL_EPSILON 0x1p-52
)";

constexpr const char* kMathematics = R"(
namespace std {
using ::abs; using ::ceil; using ::cos; using ::erf; using ::exp; using ::exp2; using ::fabs; using ::floor;
using ::fma; using ::fmax; using ::fmin; using ::isfinite; using ::isinf; using ::isnan; using ::log;
using ::log2; using ::pow; using ::round; using ::sin; using ::sqrt; using ::tan; using ::tanh;
}
)";

// Builds the stand-ins: each C header under both its names, empty headers for CUDA's runtime, and C++ headers
// that forward to libcu++.
std::map<std::string, std::string> make_host_headers() {
  std::map<std::string, std::string> headers{{kPrelude, kPreludeText}};
  for (const auto& [name, text] : {std::pair{"stdint", kIntegers},
                                   {"limits", kIntegerLimits},
                                   {"float", kRealLimits},
                                   {"math", kMathematics},
                                   {"stddef", "namespace std { using ::size_t; using ::ptrdiff_t; }"},
                                   {"assert", ""},
                                   {"stdbool", ""},
                                   {"inttypes", "#include <stdint.h>"},
                                   {"stdio", ""},
                                   {"stdlib", ""},
                                   {"string", ""}}) {
    headers[fmt::format("{}.h", name)] = fmt::format("#pragma once\n{}\n", text);
    headers[fmt::format("c{}", name)] = fmt::format("#include <{}.h>\n", name);
  }

  for (const char* name : {"cuda_runtime.h", "cuda_runtime_api.h", "device_launch_parameters.h"})
    headers[name] = "";
  for (const char* name : {"array", "limits", "tuple", "type_traits", "utility"})
    headers[name] =
        fmt::format("#include <cuda/std/{}>\nnamespace std {{ using namespace ::cuda::std; }}\n", name);

  // Only these parts of CUB are included, since the whole has host code too.
  for (const char* part :
       {"block/block_exchange", "block/block_histogram", "block/block_load", "block/block_radix_sort",
        "block/block_reduce", "block/block_scan", "block/block_store", "warp/warp_reduce", "warp/warp_scan"})
    headers["cub/cub.cuh"] += fmt::format("#include <cub/{}.cuh>\n", part);
  return headers;
}

std::string renamed(std::string name) {
  if (name.find('.') == std::string::npos)
    std::ranges::transform(name, name.begin(),
                           [](unsigned char c) { return static_cast<char>(std::toupper(c)); });
  return name;
}

std::map<std::string, std::string> make_renamed_host_headers() {
  std::map<std::string, std::string> headers;
  for (const auto& [name, text] : host_headers()) headers[renamed(name)] = text;
  return headers;
}

}  // namespace

const std::map<std::string, std::string>& host_headers() {
  static const auto& headers = *new std::map(make_host_headers());
  return headers;
}

const std::map<std::string, std::string>& renamed_host_headers() {
  static const auto& headers = *new std::map(make_renamed_host_headers());
  return headers;
}

std::string with_renamed_includes(std::string text) {
  constexpr std::string_view kDirective = "#include ";
  for (size_t at = text.find(kDirective); at != std::string::npos; at = text.find(kDirective, at + 1)) {
    const size_t start = std::min(at + kDirective.size() + 1, text.size());
    const std::string name = text.substr(start, text.find_first_of(">\"\n", start) - start);
    if (host_headers().contains(name)) text.replace(start, name.size(), renamed(name));
  }
  return text;
}

}  // namespace tunefarm::cuda
