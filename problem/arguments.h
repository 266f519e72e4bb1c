#pragma once

#include "problem/problem.h"
#include "problem/vocabulary.h"

// A problem file's [arguments]. Mistakes throw InputError.
namespace tunefarm {

// It may be made of those that the problem has so far.
Argument read_argument(const Field& table, const Vocabulary& names, const Problem& problem);

size_t argument_index(const Problem& problem, const std::string& name, const Field& named_in);

// For what OpenCL lacks. `what` begins the message.
void require_cuda(const Problem& problem, const Field& field, const std::string& what);

}  // namespace tunefarm
