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

// An include is looked for beside the file that names it, then in `include_dirs`. One in angle brackets that
// is not found, or any inside an #if, is left to the compiler; but where its path is absolute or climbs out,
// an #error takes its place.
Source read_source(ProblemFiles& files, const std::string& path, const std::vector<std::string>& include_dirs,
                   const Place& named_at);

// As the preprocessor reads them: spliced, and without comments.
std::vector<std::string> lines_of_code(const Source& source);
// Words and operators, without regard to quotes.
std::vector<std::string> tokens_of(std::string_view code);

// Those that it defines outside any #if, and so whatever they were before.
std::set<std::string> macros_forced_by(const Source& source);

}  // namespace tunefarm
