#pragma once

#include <string>

#include "problem/problem.h"

namespace tunefarm {

// Fills the problem from a T1 file, by way of the equivalent problem file. A mistake in the space throws
// InputError. One in the kernel leaves a problem that has only a space, which can be counted and replayed.
void read_t1(const std::string& text, Problem& problem);

}  // namespace tunefarm
