#pragma once

#include <string>

#include "worker/reproduce/reproduce.h"

namespace tunefarm {

// Returns the README.md of a folder that runs the trial at `sizes`, compiled with `options`.
std::string reproduction_readme(const Reproduction& trial, const ReproductionKit& kit, const Sizes& sizes,
                                const std::string& options);

}  // namespace tunefarm
