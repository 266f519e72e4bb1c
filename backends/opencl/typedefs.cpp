#include "backends/opencl/typedefs.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <span>

#include "common/text.h"
#include "problem/c_preprocessor.h"

namespace tunefarm::opencl {
namespace {

using ElementsByName = std::map<std::string, Typedefs::Elements>;

bool may_be_predefined(const std::string& name) {
  constexpr std::array kPrefixes{"_",    "cl_",   "cles_", "CL_",   "CLK_",  "FP_",   "FLT_",
                                 "DBL_", "HALF_", "M_",    "POCL_", "LLVM_", "CLANG_"};
  constexpr std::array kOthers{"true",     "NULL",     "NAN",       "INFINITY",
                               "MAXFLOAT", "HUGE_VAL", "HUGE_VALF", "CHAR_BIT"};
  const bool is_include_guard = name.substr(0, name.find_last_not_of('_') + 1).ends_with("_H");
  if (is_include_guard) return false;
  return std::ranges::any_of(kPrefixes, [&](const char* prefix) { return name.starts_with(prefix); }) ||
         std::ranges::count(kOthers, name) > 0 || name.ends_with("_MAX") || name.ends_with("_MIN");
}

// Returns directives that do what the -D and -U options do, also those that drivers take from the
// environment.
std::string directives_of_options(std::string options) {
  for (const char* variable :
       {"POCL_EXTRA_BUILD_FLAGS", "AMD_OCL_BUILD_OPTIONS", "AMD_OCL_BUILD_OPTIONS_APPEND"}) {
    if (const char* more = std::getenv(variable)) options += fmt::format(" {}", more);
  }

  std::string directives;
  std::string option;
  for (const std::string_view word : split(options, ' ')) {
    option += word;
    if (option == "-D" || option == "-U") continue;
    if (option.starts_with("-U")) directives += fmt::format("#undef {}\n", option.substr(2));
    if (option.starts_with("-D")) {
      const size_t equals = option.find('=');
      const bool has_value = equals != std::string::npos;
      directives +=
          fmt::format("#define {} {}\n", has_value ? option.substr(2, equals - 2) : option.substr(2),
                      has_value ? option.substr(equals + 1) : "1");
    }
    option.clear();
  }
  return directives;
}

// Returns the words of the declaration that begins `code`, split at its commas. Qualifiers, attributes, stars
// and all that is in brackets are left out.
std::vector<std::vector<std::string>> declarators_of(std::span<const std::string> code) {
  constexpr std::array kIgnored{"*",          "const",    "volatile",  "restrict",     "__restrict",
                                "global",     "__global", "local",     "__local",      "constant",
                                "__constant", "private",  "__private", "__attribute__"};
  std::vector<std::vector<std::string>> declarators(1);
  int depth = 0;
  for (const std::string& token : code) {
    if (token == "(" || token == "[" || token == "{") {
      ++depth;
    } else if (token == ")" || token == "]" || token == "}") {
      --depth;
    } else if (depth <= 0 && token == ";") {
      break;
    } else if (depth == 0 && token == ",") {
      declarators.emplace_back();
    } else if (depth == 0 && std::ranges::count(kIgnored, token) == 0) {
      declarators.back().push_back(token);
    }
  }
  return declarators;
}

// Returns the element types that words such as "unsigned short int" or "real" may name.
Typedefs::Elements elements_named(std::vector<std::string> words, const ElementsByName& earlier) {
  const bool is_unsigned = std::erase(words, "unsigned") > 0;
  const bool is_signed = std::erase(words, "signed") > 0;
  if (words.empty() && (is_unsigned || is_signed)) words = {"int"};
  if (words.size() == 2) std::erase(words, "int");
  if (words.size() != 1) return {};
  if (const auto alias = earlier.find(words[0]); alias != earlier.end()) return alias->second;
  const ElementTraits* element = element_of((is_unsigned ? "u" : "") + words[0]);
  return element != nullptr ? Typedefs::Elements{element} : Typedefs::Elements{};
}

// Adds one meaning of a name. A name that has one unknown meaning stays unknown.
void add_meaning(ElementsByName& all, const std::string& name, const Typedefs::Elements& elements) {
  const auto [entry, is_new] = all.try_emplace(name, elements);
  Typedefs::Elements& known = entry->second;
  if (elements.empty()) known.clear();
  if (is_new || known.empty()) return;
  for (const ElementTraits* element : elements) {
    if (std::ranges::count(known, element) == 0) known.push_back(element);
  }
}

ElementsByName read_typedefs(const Plan& plan) {
  const std::vector<std::string> code =
      preprocessed(directives_of_options(plan.options) + plan.macros + plan.source->text, may_be_predefined)
          .value_or(std::vector<std::string>{});
  ElementsByName all;
  for (size_t at = 0; at < code.size(); ++at) {
    if (code[at] != "typedef") continue;
    const auto declarators = declarators_of(std::span(code).subspan(at + 1));
    if (declarators[0].empty()) continue;
    const Typedefs::Elements elements =
        elements_named({declarators[0].begin(), declarators[0].end() - 1}, all);
    for (const std::vector<std::string>& declarator : declarators) {
      if (!declarator.empty()) add_meaning(all, declarator.back(), elements);
    }
  }
  return all;
}

std::string without_stars(std::string type) { return type.erase(type.find_last_not_of("* ") + 1); }

}  // namespace

const ElementTraits* element_of(std::string name) {
  constexpr std::array kWidths{"", "2", "3", "4", "8", "16"};
  name = without_stars(name);
  if (name.starts_with("unsigned ")) name = "u" + name.substr(9);
  const size_t end = name.find_last_not_of("0123456789") + 1;
  return std::ranges::count(kWidths, name.substr(end)) > 0 ? find_opencl_type(name.substr(0, end)) : nullptr;
}

Typedefs::Elements Typedefs::elements_of(const std::string& type) {
  if (!elements_) elements_ = read_typedefs(plan_);
  const auto found = elements_->find(without_stars(type));
  return found != elements_->end() ? found->second : Elements{};
}

}  // namespace tunefarm::opencl
