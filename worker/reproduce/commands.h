#pragma once

#include "worker/reproduce/tables.h"

namespace tunefarm {

// Writes the problem's files, the trial's data and request, and a script that runs its commands on them.
void write_commands(const Reproduction& trial, const Sizes& sizes, const Plan& plan, const FileWriter& write);

}  // namespace tunefarm
