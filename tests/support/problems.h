#pragma once

#include <gmock/gmock.h>

#include <map>
#include <string>

#include "common/descriptor.h"
#include "problem/problem.h"

namespace tunefarm::test {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

// A small problem whose lines the tests know: the parameters are on line 8, the launch's arguments on 15.
inline const std::string kScaleToml = R"toml(name = "scale"
source = "scale.cl"
constraints = []
[sizes]
n = 4096

[parameters]
BLOCK = [16, 32, 64]
[arguments]
n = { type = "int32", value = "n" }
x = { type = "float32", count = "n", access = "read" }
out = { type = "float32", count = "n", access = "write" }
[[launch]]
kernel = "scale"
arguments = ["n", "x", "out"]
local = ["BLOCK"]
groups = ["ceil_div(n, BLOCK)"]
[verify]
sizes = [{ n = 77 }]
[verify.reference]
source = "reference.cl"
kernel = "reference"
arguments = ["x", "out"]
global = ["n"]
)toml";

inline const std::string kScaleKernel = R"(#include "factor.h"
__kernel void scale(int n, __global const float* x, __global float* out) {
  const int i = get_global_id(0);
  if (i < n) out[i] = FACTOR * x[i];
}
)";

using Files = std::map<std::string, std::string>;

inline Files scale_files() {
  return {{"scale.toml", kScaleToml},
          {"scale.cl", kScaleKernel},
          // Without a use, the parameters of made-up devices would all give one program.
          {"factor.h", "#define FACTOR 2\n#define MADE_UP (A + B + VW)\n"},
          {"reference.cl", R"(__kernel void reference(__global const float* x, __global float* out) {
  out[get_global_id(0)] = 2 * x[get_global_id(0)];
}
)"}};
}

inline std::string replaced(std::string text, const std::string& from, const std::string& to) {
  const size_t at = text.find(from);
  if (at == std::string::npos) throw std::logic_error("the text lacks: " + from);
  return text.replace(at, from.size(), to);
}

// The scale problem with some of its files replaced or added.
inline Problem load_scale(Files changes = {}, const ProblemOverrides& overrides = {}) {
  changes.merge(scale_files());
  ProblemFiles files("", "scale.toml");
  for (const auto& [path, contents] : changes) files.add(path, contents);
  return load_problem(files, overrides);
}

inline Problem scale_with(const std::string& from, const std::string& to) {
  return load_scale({{"scale.toml", replaced(kScaleToml, from, to)}});
}

inline Descriptor small_gpu() {
  return {"nvidia",
          "gpu",
          "kepler",
          "Test GPU",
          "opencl",
          "1.0",
          {256, 256, 256, 64, 16384, 1 << 28, 8, 1, 1, 0}};
}

// The message of the InputError that the action throws.
template <class Action>
std::string error_of(const Action& action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return "no error";
}

template <class Element>
std::string npy(const std::string& code, const std::string& shape, const std::vector<Element>& elements,
                const std::string& fortran_order = "False") {
  const std::string header =
      "{'descr': '" + code + "', 'fortran_order': " + fortran_order + ", 'shape': " + shape + ", }\n";
  return std::string("\x93NUMPY\x01\x00", 8) + static_cast<char>(header.size()) + '\0' + header +
         std::string(reinterpret_cast<const char*>(elements.data()), elements.size() * sizeof(Element));
}

}  // namespace tunefarm::test
