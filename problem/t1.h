#pragma once

#include <optional>
#include <string>

#include "common/field.h"
#include "problem/files.h"

namespace tunefarm {

// The document of the problem file that is equivalent to a T1 file.
struct T1Document {
  Field root;
  // This is set where the kernel is missing, or has a language or arguments that are not supported. The
  // document then has only a space.
  std::optional<std::string> why_no_source;
};

// Throws InputError.
T1Document translate_t1(const std::string& text, ProblemFiles& files);

}  // namespace tunefarm
