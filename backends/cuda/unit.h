#pragma once

#include <map>
#include <string>
#include <vector>

#include "problem/plan.h"

namespace tunefarm::cuda {

// A translation unit: all the input of one compilation.
struct Unit {
  std::string text;
  std::vector<std::string> options;
  // These map C++ names, such as "tiles::scale<float, BLOCK>", to the first launch that needs each.
  std::map<std::string, size_t> kernels;
  std::map<std::string, size_t> constants;
};

Unit unit_of(const Plan& plan);

// Returns stand-ins for the host's headers, which NVRTC lacks, by name. They hold what kernels commonly use.
const std::map<std::string, std::string>& host_headers();
// Before CUDA 12.6, libcu++ includes files of its own by names such as "climits", and NVRTC would give it the
// stand-ins. So there, those that have no suffix go by their names in capitals. These return the stand-ins so
// renamed, and a source that includes them so.
const std::map<std::string, std::string>& renamed_host_headers();
std::string with_renamed_includes(std::string text);
// The stand-in header that defines what nvcc provides without an #include.
inline constexpr const char* kPrelude = "tunefarm_prelude.h";

}  // namespace tunefarm::cuda
