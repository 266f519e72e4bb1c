#pragma once

#include <optional>
#include <string>

#include "kernels/generator/generator.h"

// The built-in problems. A name is an operation followed by words that select its form, such as
// "gemm-float64-nt".
namespace tunefarm {

// Returns the generator's request for a built-in problem, which has the canonical form of the name. Returns
// nullopt for an unknown operation, for contradictory words, and for a word that the operation does not
// accept. The defaults "float32", "nn" and "row" are accepted for every operation.
std::optional<kernels::Request> builtin_request(const std::string& name);
inline bool is_builtin(const std::string& name) { return builtin_request(name).has_value(); }

// Returns the canonical name under which a built-in problem is stored for a back end: "gemm-nt-float64" is
// "gemm-float64-nt-cuda" on CUDA. A suffix from "@" on is kept. Any other name is returned unchanged.
std::string name_on(const std::string& backend, const std::string& name);

// Returns the files of a PROBLEM argument, which is a path or a built-in name, and throws InputError if it is
// neither. A built-in problem takes `sizes` as its main size if `as_main_size` is set. A strided one always
// does, so that its leading dimensions fit them.
ProblemFiles find_problem(const std::string& name_or_path, const Sizes& sizes = {},
                          bool as_main_size = false);

// Returns Markdown tables of all that can be generated: operations, built-in problems and their words.
std::string supported_list();

}  // namespace tunefarm
