#pragma once

#include "common/field.h"
#include "problem/problem.h"

// Reads the two tables of a kernel's problem that say how it is measured, and who judges it. Mistakes throw
// InputError.
namespace tunefarm {

// The metric that a problem's callbacks give, if they score its variants.
inline constexpr const char* kScore = "score";

// Reads [measure].
void read_measuring(const Field& table, Problem& problem);
// Reads [callbacks], which must follow the arguments. It may set the problem's objective.
void read_callbacks(const Field& table, Problem& problem);

}  // namespace tunefarm
