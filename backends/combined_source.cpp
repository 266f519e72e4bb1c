#include "backends/combined_source.h"

#include <fmt/format.h>

#include "common/text.h"
#include "problem/c_reader.h"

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
  for (CReader reader(source.text); const std::optional<CodeLine> line = reader.next();) {
    if (line->directive) {
      std::vector<std::string> words = tokens_of(line->operand);
      words.resize(2);
      const Directive directive = *line->directive;
      if (directive == Directive::kDefine || directive == Directive::kUndef) macros_.insert(words[0]);
      if (directive == Directive::kIf) depths_at_ifs.push_back(depth);
      if ((directive == Directive::kElif || directive == Directive::kElse) && !depths_at_ifs.empty())
        depth = depths_at_ifs.back();
      if (directive == Directive::kEndif && !depths_at_ifs.empty()) depths_at_ifs.pop_back();
      const bool is_harmless = words[0] == "unroll" || words[0] == "nounroll" || words[1] == "EXTENSION";
      if (directive == Directive::kInclude || (directive == Directive::kPragma && !is_harmless))
        is_possible_ = false;
      continue;
    }

    for (std::string& token : tokens_of(line->text)) {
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
