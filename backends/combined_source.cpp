#include "backends/combined_source.h"

#include <fmt/core.h>

#include "common/text.h"

namespace tunefarm::opencl {
namespace {

bool is_before_a_name(const std::string& token) {
  return token == "struct" || token == "union" || token == "enum";
}
bool is_after_a_name(const std::string& token) {
  return token == "(" || token == ";" || token == "[" || token == "=";
}

}  // namespace

// Scans the source for its macros, its names at file scope, and directives that rule out combining.
CombinedSource::CombinedSource(const Source& source) : text_(source.text) {
  int depth = 0;
  std::vector<int> depths_at_ifs;  // each branch of an #if starts at the nesting depth of that #if
  std::string previous;
  for (const std::string& line : lines_of_code(source)) {
    std::vector<std::string> tokens = tokens_of(line);
    if (!tokens.empty() && tokens[0] == "#") {
      tokens.resize(4);
      const std::string& word = tokens[1];
      if (word == "define" || word == "undef") macros_.insert(tokens[2]);
      if (word.starts_with("if")) depths_at_ifs.push_back(depth);
      if (word.starts_with("el") && !depths_at_ifs.empty()) depth = depths_at_ifs.back();
      if (word == "endif" && !depths_at_ifs.empty()) depths_at_ifs.pop_back();
      const bool is_harmless = tokens[2] == "unroll" || tokens[2] == "nounroll" || tokens[3] == "EXTENSION";
      if (word == "include" || (word == "pragma" && !is_harmless)) is_possible_ = false;
      continue;
    }

    for (std::string& token : tokens) {
      if (depth == 0 && is_before_a_name(previous)) names_.insert(token);
      if (depth == 0 && is_after_a_name(token)) names_.insert(previous);
      depth += token == "{" || token == "(" || token == "["   ? 1
               : token == "}" || token == ")" || token == "]" ? -1
                                                              : 0;
      previous = std::move(token);
    }
  }

  std::erase_if(names_, [&](const std::string& name) {
    return !is_identifier(name) || name.starts_with("__") || macros_.contains(name);
  });
  is_possible_ = is_possible_ && text_.find("FP_CONTRACT") == std::string::npos;
}

std::string CombinedSource::suffix_of(size_t variant) { return fmt::format("_variant_{}", variant); }

// Each copy of the source has its names redefined by macros, and lies between push_macro and pop_macro
// pragmas so that it leaves no macro to the next.
std::string CombinedSource::text_of(const std::vector<std::string>& variants) const {
  std::string all;
  for (size_t variant = 0; variant < variants.size(); ++variant) {
    std::set<std::string> touched = macros_;
    for (const std::string_view line : split(variants[variant], '\n')) {
      if (const std::vector<std::string> tokens = tokens_of(line); tokens.size() > 2)
        touched.insert(tokens[2]);
    }

    std::string renaming;
    for (const std::string& name : names_) {
      if (touched.insert(name).second)
        renaming += fmt::format("#undef {0}\n#define {0} {0}{1}\n", name, suffix_of(variant));
    }

    for (const std::string& name : touched) all += fmt::format("#pragma push_macro(\"{}\")\n", name);
    all += renaming + variants[variant] + text_ + "\n";
    for (const std::string& name : touched) all += fmt::format("#pragma pop_macro(\"{}\")\n", name);
  }
  return all;
}

}  // namespace tunefarm::opencl
