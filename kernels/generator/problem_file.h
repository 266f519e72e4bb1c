#pragma once

#include "kernels/generator/draft.h"
#include "kernels/generator/generator.h"

namespace tunefarm::kernels {

// Returns the TOML problem file for a finished draft. The names of its source files begin with the request's
// name. Throws InputError if the problem cannot be padded as requested, or cannot be verified.
std::string problem_file_of(const Draft& draft, const Request& request);

}  // namespace tunefarm::kernels
