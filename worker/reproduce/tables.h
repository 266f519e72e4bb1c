#pragma once

#include <functional>
#include <optional>
#include <string>

#include "problem/plan.h"
#include "worker/reproduce/reproduce.h"

namespace tunefarm {

using FileWriter = std::function<void(const std::string& name, const std::string& contents)>;

// Writes trial.c, which describes the plans to host.c, and the sources and data that it names. No file's name
// comes from the problem.
void write_tables(const Reproduction& trial, const ReproductionKit& kit, const Plan& variant,
                  const std::optional<Plan>& reference, const FileWriter& write);

}  // namespace tunefarm
