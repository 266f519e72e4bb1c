#pragma once

#include <string>

#include "common/field.h"
#include "problem/files.h"

namespace tunefarm {

// Translates a T1 file into the document of an equivalent problem file. If its kernel is neither OpenCL nor
// CUDA, is missing or has unsupported arguments, the result has only a space, and `why_no_source` says why.
// Throws InputError.
Field translate_t1(const std::string& text, ProblemFiles& files, std::string& why_no_source);

}  // namespace tunefarm
