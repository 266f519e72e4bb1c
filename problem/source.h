#pragma once

#include <set>
#include <string>
#include <vector>

#include "problem/files.h"

namespace tunefarm {

// A kernel file with its includes put in place, so that no compiler needs a file system. #line directives
// keep the compiler's messages pointing at the user's files.
struct Source {
  std::string text;
  std::string hash;
};

// Reads a source and inlines its includes, looking beside the including file and then in `include_dirs`. An
// include that is not found throws InputError, unless it is in angle brackets, inside an #if or a toolkit's
// header. Those are left to the compiler, or replaced by an #error if the path is absolute or climbs out.
Source read_source(ProblemFiles& files, const std::string& path, const std::vector<std::string>& include_dirs,
                   const Place& named_at);

// Returns the macros that the source defines outside any #if, and so overrides whatever their values were.
std::set<std::string> macros_forced_by(const Source& source);

}  // namespace tunefarm
