#pragma once

#include <map>
#include <string>
#include <vector>

#include "problem/plan.h"

namespace tunefarm::cuda {

// All that one compilation is given.
struct Unit {
  std::string text;
  std::vector<std::string> options;
  // By their names in C++, such as "tiles::scale<float, BLOCK>", each with the first launch that needs it.
  std::map<std::string, size_t> kernels;
  std::map<std::string, size_t> constants;
};

Unit unit_of(const Plan& plan);

// NVRTC has none of the host's headers. By their names, these give what kernels take from them.
const std::map<std::string, std::string>& host_headers();
// What nvcc defines unasked.
inline constexpr const char* kPrelude = "tunefarm_prelude.h";

}  // namespace tunefarm::cuda
