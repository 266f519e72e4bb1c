#pragma once

#include <optional>

#include "problem/problem.h"
#include "problem/t1/file.h"

namespace tunefarm::t1 {

struct KernelFields {
  std::vector<Field> members;
  std::optional<std::string> why_no_data;  // as in a KernelSpec
};

// Translates the KernelSpecification, and adds what it names to the problem's files. Throws InputError.
KernelFields kernel_fields(File& file, Problem& problem);

}  // namespace tunefarm::t1
