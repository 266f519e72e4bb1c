#pragma once

#include <optional>
#include <string>

#include "kernels/generator/generator.h"

// A built-in problem's name is an operation and words for its form, such as "gemm-float64-nt".
namespace tunefarm {

// Nothing for any other name.
std::optional<kernels::Request> builtin_request(const std::string& name);
inline bool is_builtin(const std::string& name) { return builtin_request(name).has_value(); }

// The name under which a built-in problem is stored: "gemm-nt-float64" is "gemm-float64-nt-cuda" on a CUDA
// device. Any other name stays.
std::string name_on(const std::string& backend, const std::string& name);

// The files of a PROBLEM argument: a path, or a built-in name. The leading dimensions of a strided one follow
// `sizes`. Throws InputError where it is neither.
ProblemFiles find_problem(const std::string& name_or_path, const Sizes& sizes = {},
                          bool as_main_size = false);

// All that can be generated, as Markdown tables.
std::string supported_list();

}  // namespace tunefarm
