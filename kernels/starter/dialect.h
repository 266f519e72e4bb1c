#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/element.h"

// What the compilers of OpenCL C and CUDA C++ know without being told.
namespace tunefarm::starter {

enum class Dialect : uint8_t { kOpenCl, kCuda };

// The words of a declaration that say nothing of its type.
constexpr std::string_view kQualifiers =
    "const volatile restrict __restrict __restrict__ global __global local __local constant __constant "
    "private "
    "__private generic __generic read_only __read_only write_only __write_only read_write __read_write "
    "static "
    "extern inline __inline __inline__ register constexpr typedef typename mutable kernel __kernel "
    "__global__ "
    "__device__ __host__ __shared__ __constant__ __managed__ __forceinline__ __noinline__ __grid_constant__";
// Each of these is followed by brackets that declare nothing.
constexpr std::string_view kAttributes =
    "__attribute__ __attribute __align__ alignas __launch_bounds__ __cluster_dims__ __maxnreg__ __declspec "
    "_Pragma";

// A type as a problem file can state it: some elements of one kind.
struct Type {
  std::string name;
  std::optional<ElementType> element;  // nullopt where it is not known, as for an image
  size_t lanes = 1;                    // the elements of a vector or a struct
  bool is_pointer = false;             // of a typedef that includes the star

  [[nodiscard]] size_t bytes() const {
    return lanes * traits_of(element.value_or(ElementType::kFloat32)).bytes;
  }
  // Returns whether a problem file can give a kernel this type, as a buffer or by value. No vector has over
  // 16 lanes.
  [[nodiscard]] bool can_be_passed(bool as_buffer) const { return element && (as_buffer || lanes <= 16); }
  [[nodiscard]] bool is_integer() const { return element && !traits_of(*element).is_floating_point; }
};

// Returns the #define lines of the macros by which sources tell compilers apart.
std::string predefined_macros(Dialect dialect);
// Returns the type of a name such as "float4" or "uint32_t", or nothing if it is not built in.
std::optional<Type> built_in_type(const std::string& name, Dialect dialect);
// Returns whether the word is a keyword that is neither a qualifier nor a type.
bool is_keyword(const std::string& word, Dialect dialect);
// Returns whether the word is the compiler's, and so can be no tuning parameter. Functions are not listed, as
// the "(" after them shows what they are.
bool is_built_in(const std::string& word, Dialect dialect);

}  // namespace tunefarm::starter
