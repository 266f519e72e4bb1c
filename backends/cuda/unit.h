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
// The stand-in header that defines what nvcc provides without an #include.
inline constexpr const char* kPrelude = "tunefarm_prelude.h";

}  // namespace tunefarm::cuda
