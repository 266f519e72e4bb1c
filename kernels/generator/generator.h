#pragma once

#include <optional>
#include <string>

#include "common/value.h"
#include "problem/files.h"

namespace tunefarm::kernels {

// How tensor cores may multiply float32 matrices: not at all, with their elements cut to tf32, or with each
// element split into three bfloat16 values.
enum class Float32Products : uint8_t { kPlain, kTf32, kSplit };

// Describes a problem to generate.
struct Request {
  std::string statements;
  std::string shapes;
  std::optional<std::string> name;  // by default, it is derived from the other fields
  bool is_cuda = false;
  bool is_float64 = false;
  bool is_padded = false;
  Sizes sizes;  // overrides for the main size
  Float32Products float32_products = Float32Products::kPlain;
};

// Generates the files of an ordinary problem: the problem file, the kernel source, the reference source and
// the header that both include. Throws InputError if the request is invalid.
ProblemFiles generate(Request request);

}  // namespace tunefarm::kernels
