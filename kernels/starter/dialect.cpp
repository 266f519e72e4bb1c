#include "kernels/starter/dialect.h"

#include <algorithm>
#include <array>
#include <map>

#include "kernels/starter/code.h"

namespace tunefarm::starter {
namespace {

std::map<std::string, Type> table_of_types(Dialect dialect) {
  std::map<std::string, Type> types;
  for (const ElementTraits& traits : element_types()) {
    if (!traits.is_floating_point) types[std::string(traits.name) + "_t"].element = traits.type;
    if (traits.opencl_name.empty() || find_opencl_type(traits.opencl_name) != &traits) continue;
    const std::string scalar(traits.opencl_name);
    types[scalar].element = traits.type;
    for (const size_t lanes : {2, 3, 4, 8, 16}) {
      const bool is_padded = lanes == 3 && dialect == Dialect::kOpenCl;
      types[scalar + std::to_string(lanes)] = {.element = traits.type, .lanes = is_padded ? 4 : lanes};
    }
  }

  for (const auto& [alias, name] : std::map<std::string, std::string>{{"size_t", "ulong"},
                                                                      {"uintptr_t", "ulong"},
                                                                      {"ptrdiff_t", "long"},
                                                                      {"intptr_t", "long"},
                                                                      {"bool", "uchar"},
                                                                      {"void", "uchar"},
                                                                      {"atomic_int", "int"},
                                                                      {"atomic_uint", "uint"},
                                                                      {"atomic_float", "float"},
                                                                      {"__half", "half"},
                                                                      {"__half2", "half2"},
                                                                      {"cuComplex", "float2"},
                                                                      {"cuFloatComplex", "float2"},
                                                                      {"cuDoubleComplex", "double2"}})
    types[alias] = types.at(name);
  for (const char* name : {"__nv_bfloat16", "nv_bfloat16"}) types[name].element = ElementType::kBfloat16;
  types["__nv_bfloat162"] = {.element = ElementType::kBfloat16, .lanes = 2};
  types["__nv_fp8_e4m3"].element = ElementType::kFloat8E4m3;
  types["__nv_fp8_e5m2"].element = ElementType::kFloat8E5m2;
  for (const char* opaque : {"auto", "dim3", "sampler_t", "event_t", "image1d_t", "image2d_t", "image3d_t",
                             "image1d_array_t", "image2d_array_t", "image1d_buffer_t", "cudaTextureObject_t"})
    types[opaque] = {};
  for (auto& [name, type] : types) type.name = name;
  return types;
}

}  // namespace

std::string predefined_macros(Dialect dialect) {
  if (dialect == Dialect::kCuda) {
    return "#define __CUDACC__ 1\n#define __CUDACC_RTC__ 1\n#define __CUDA_ARCH__ 800\n"
           "#define __CUDACC_VER_MAJOR__ 12\n#define __cplusplus 201703\n";
  }
  return "#define __OPENCL_VERSION__ 120\n#define __OPENCL_C_VERSION__ 120\n#define CL_VERSION_1_0 100\n"
         "#define CL_VERSION_1_1 110\n#define CL_VERSION_1_2 120\n#define CL_VERSION_2_0 200\n"
         "#define __ENDIAN_LITTLE__ 1\n#define cl_khr_fp64 1\n";
}

std::optional<Type> built_in_type(const std::string& name, Dialect dialect) {
  static const std::array kTables{table_of_types(Dialect::kOpenCl), table_of_types(Dialect::kCuda)};
  const std::map<std::string, Type>& types = kTables.at(static_cast<size_t>(dialect));
  const auto found = types.find(name);
  return found == types.end() ? std::nullopt : std::optional(found->second);
}

bool is_keyword(const std::string& word, Dialect dialect) {
  return is_one_of(word,
                   "if else for while do return break continue switch case default goto sizeof true false "
                   "struct union enum unsigned signed asm") ||
         (dialect == Dialect::kCuda &&
          is_one_of(word,
                    "class namespace using template operator public protected this nullptr new delete friend "
                    "explicit virtual noexcept decltype static_cast reinterpret_cast const_cast and or not"));
}

bool is_built_in(const std::string& word, Dialect dialect) {
  constexpr std::array kPrefixes{"__",    "cl_",    "CL_",    "CLK_", "M_PI",         "M_LOG",
                                 "M_LN",  "M_SQRT", "M_1_PI", "M_2_", "FLT_",         "DBL_",
                                 "HALF_", "CUDA",   "cuda",   "FP_",  "memory_order", "memory_scope"};
  constexpr size_t kLengthOfMax = 4;
  const bool is_limit =
      (word.ends_with("_MAX") || word.ends_with("_MIN")) &&
      is_one_of(std::string_view(word).substr(0, word.size() - kLengthOfMax),
                "INT UINT LONG ULONG SHRT USHRT CHAR UCHAR SCHAR LLONG ULLONG SIZE INT8 INT16 "
                "INT32 INT64 UINT8 UINT16 UINT32 UINT64");
  return is_limit || is_keyword(word, dialect) || is_one_of(word, kQualifiers) ||
         is_one_of(word, kAttributes) || built_in_type(word, dialect) ||
         is_one_of(word, "NULL NAN INFINITY MAXFLOAT HUGE_VAL HUGE_VALF CHAR_BIT M_E M_E_F defined") ||
         (dialect == Dialect::kCuda && is_one_of(word, "threadIdx blockIdx blockDim gridDim warpSize")) ||
         std::ranges::any_of(kPrefixes, [&](const char* prefix) { return word.starts_with(prefix); });
}

}  // namespace tunefarm::starter
