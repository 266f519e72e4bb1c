#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kernels/generator/generator.h"

// The built-in problems. A name is an operation followed by words that select its form, such as
// "gemm-float64-nt".
namespace tunefarm {

// Returns the generator's request for a built-in problem, which has the canonical form of the name. Returns
// nullopt for an unknown operation, for contradictory words, and for a word that the operation does not
// accept. The defaults "float32", "nn" and "row" are accepted for every operation.
std::optional<kernels::Request> builtin_request(const std::string& name);
inline bool is_builtin(const std::string& name) { return builtin_request(name).has_value(); }

// Returns whether the name always means the built-in problem. Under any other built-in name, a user's own
// file or stored problem takes precedence.
bool is_reserved_name(const std::string& name);
// Returns whether a PROBLEM argument means a file on disk, rather than a built-in or stored problem.
bool means_a_file(const std::string& name_or_path);
// Returns whether a problem that is stored under a built-in name, with files of these paths, can be generated
// again from that name alone. A user's own problem cannot. Nor can a strided one, which depends on the sizes
// that were asked for.
bool can_generate_again(const std::string& name, const std::vector<std::string>& paths);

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
