#pragma once

#include "kernels/generator/draft.h"
#include "kernels/generator/generator.h"

namespace tunefarm::kernels {

// The TOML text that goes with a finished draft. The request's name begins those of its sources.
std::string problem_file_of(const Draft& draft, const Request& request);

}  // namespace tunefarm::kernels
