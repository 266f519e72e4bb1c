#pragma once

#include <string>

#include "common/problem/files.h"

namespace tunefarm {

bool is_builtin(const std::string& name);

// A built-in problem has a twin for each back end: "gemm" is "gemm-cuda" on a CUDA device. Any other name
// stays.
std::string name_on(const std::string& backend, const std::string& name);

// The files of a PROBLEM argument: a built-in name, else a path. Throws InputError where it is neither.
ProblemFiles find_problem(const std::string& name_or_path);

}  // namespace tunefarm
