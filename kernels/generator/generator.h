#pragma once

#include <string>

#include "common/value.h"
#include "problem/files.h"

namespace tunefarm::kernels {

struct Request {
  std::string statements;
  std::string shapes;
  std::string name;  // made up from the rest where it is empty
  bool is_cuda = false;
  bool is_float64 = false;
  bool is_padded = false;
  Sizes sizes;  // for the main size
};

// An ordinary problem: its file, its source and its reference's. Throws InputError.
ProblemFiles generate(Request request);

}  // namespace tunefarm::kernels
