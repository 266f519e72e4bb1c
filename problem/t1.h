#pragma once

#include <string>

#include "common/field.h"
#include "problem/files.h"

namespace tunefarm {

// A T1 file as the problem file that says the same. Where its kernel is neither OpenCL nor CUDA, is not at
// hand or has arguments that we cannot make, there is only a space, and `why_no_source` says why. Throws
// InputError.
Field translate_t1(const std::string& text, ProblemFiles& files, std::string& why_no_source);

}  // namespace tunefarm
