#pragma once

#include "common/field.h"
#include "problem/problem.h"

namespace tunefarm {

// Fills a problem, whose files and overrides are set, from a problem file's document. Throws InputError.
void read_document(const Field& root, Problem& problem);

}  // namespace tunefarm
