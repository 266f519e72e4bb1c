#include "kernels/starter/reading.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "common/text.h"
#include "problem/c_reader.h"

namespace tunefarm::starter {
namespace {

using Tokens = std::vector<std::string>;
using Span = std::span<const std::string>;

// Returns whether `word` is in the space-separated list `words`.
bool is_one_of(std::string_view word, std::string_view words) {
  return std::ranges::count(split(words, ' '), word) > 0;
}

constexpr std::string_view kQualifiers =
    "const volatile restrict __restrict __restrict__ global __global local __local constant __constant "
    "private "
    "__private struct __grid_constant__ read_only __read_only write_only __write_only";

// Returns whether `word` is a keyword or a predefined name of OpenCL or CUDA. Functions and most type names
// are not listed, because they are recognized by the "(" or the declared name that follows them.
bool is_built_in(const std::string& word) {
  constexpr std::array kPrefixes{"__",     "cl_",  "CL_",  "CLK_", "M_PI",  "M_LOG", "M_LN", "M_SQRT",
                                 "M_1_PI", "M_2_", "FLT_", "DBL_", "HALF_", "CUDA",  "FP_",  "memory_"};
  return is_one_of(word, kQualifiers) ||
         is_one_of(
             word,
             "if else for while do return break continue switch case default goto sizeof true false nullptr "
             "this "
             "defined static inline extern typedef enum union class namespace using template typename "
             "constexpr "
             "kernel void auto unsigned signed public operator asm register threadIdx blockIdx blockDim "
             "gridDim "
             "warpSize NULL NAN INFINITY MAXFLOAT HUGE_VAL HUGE_VALF CHAR_BIT static_cast reinterpret_cast "
             "const_cast M_E M_E_F dim3 nvcuda cooperative_groups") ||
         std::ranges::any_of(kPrefixes, [&](const char* prefix) { return word.starts_with(prefix); }) ||
         ((word.ends_with("_MAX") || word.ends_with("_MIN")) &&
          is_one_of(word.substr(0, word.size() - 4),
                    "INT UINT LONG ULONG SHRT USHRT CHAR UCHAR SCHAR LLONG SIZE"));
}

// Returns the element type and the vector width of a built-in type such as float4, or nullopt for any other
// name. A vector of three has the width 4, which is what it occupies in OpenCL.
std::optional<std::pair<ElementType, size_t>> plain_type(std::string name) {
  static const std::map<std::string, std::string> aliases{{"size_t", "ulong"},
                                                          {"bool", "uchar"},
                                                          {"__half", "half"},
                                                          {"__nv_bfloat16", "bfloat16"},
                                                          {"nv_bfloat16", "bfloat16"}};
  if (aliases.contains(name)) name = aliases.at(name);
  for (const ElementTraits& traits : element_types()) {
    if (name == std::string(traits.name) + "_t" ||
        (name == traits.name && traits.type == ElementType::kBfloat16))
      return std::pair(traits.type, 1);
    for (const size_t lanes : {1, 2, 3, 4, 8, 16}) {
      if (!traits.opencl_name.empty() &&
          name == std::string(traits.opencl_name) + (lanes > 1 ? std::to_string(lanes) : ""))
        return std::pair(traits.type, lanes == 3 ? 4 : lanes);
    }
  }
  return std::nullopt;
}

// Returns the index of the token that closes the "(", "{" or "<" at `open`, or tokens.size() if none does.
size_t end_of_bracket(const Tokens& tokens, size_t open) {
  const std::string closer = tokens[open] == "(" ? ")" : tokens[open] == "{" ? "}" : ">";
  size_t at = open + 1;
  for (int depth = 1; at < tokens.size(); ++at) {
    depth += tokens[at] == tokens[open] ? 1 : tokens[at] == closer ? -1 : 0;
    if (depth == 0) break;
  }
  return at;
}

// Splits a list at the commas outside brackets. Empty parts and a lone "void" are dropped.
std::vector<Tokens> at_commas(Span tokens) {
  std::vector<Tokens> parts(1);
  int depth = 0;
  for (const std::string& token : tokens) {
    depth += is_one_of(token, "( < [") ? 1 : is_one_of(token, ") > ]") ? -1 : 0;
    if (token == "," && depth == 0) {
      parts.emplace_back();
    } else {
      parts.back().push_back(token);
    }
  }
  std::erase_if(parts, [](const Tokens& part) { return part.empty() || part == Tokens{"void"}; });
  return parts;
}

// Returns the number of grid dimensions that the code uses, judging by get_global_id(1), threadIdx.y and the
// like.
size_t dimensions_in(Span tokens) {
  size_t maximum = 1;
  for (size_t at = 0; at + 2 < tokens.size(); ++at) {
    if (is_one_of(tokens[at], "get_global_id get_local_id get_group_id threadIdx blockIdx"))
      maximum = std::max<size_t>(maximum, is_one_of(tokens[at + 2], "2 z")   ? 3
                                          : is_one_of(tokens[at + 2], "1 y") ? 2
                                                                             : 1);
  }
  return maximum;
}

// Finds a source's kernels and its knobs, which are the names that it uses but does not declare. It does not
// evaluate preprocessor conditions, so it reads every branch.
class KernelReader {
 public:
  explicit KernelReader(const Source& source) {
    for (CReader reader(source.text); const std::optional<CodeLine> line = reader.next();) {
      const Tokens tokens = tokens_of(without_literals(line->directive ? line->operand : line->text));
      if (!line->directive) {
        code_.insert(code_.end(), tokens.begin(), tokens.end());
      } else if (!tokens.empty()) {
        read_directive(*line, tokens);
      }
    }
  }

  Reading read() {
    note_declarations();
    note_uses_on_the_device();
    for (size_t at = 0; at < code_.size(); ++at) {
      if (is_one_of(code_[at], "__kernel kernel __global__")) read_signature(at);
      if (code_[at] == "extern" && token(at + 1) == "__shared__") reading_.has_dynamic_shared_memory = true;
    }
    for (Signature& kernel : reading_.kernels)
      kernel.dimensions = std::max(kernel.dimensions, dimensions_of_helpers_);

    // A used name is a knob if the source does not declare it, or only gives it a default.
    for (const std::string& name : order_) {
      if (fallbacks_.contains(name) || !declared_.contains(name))
        reading_.knobs.push_back(
            {name, kinds_.at(name),
             fallbacks_.contains(name) ? std::optional(fallbacks_.at(name)) : std::nullopt});
    }
    std::erase_if(reading_.only_tested, [&](const std::string& name) {
      return kinds_.contains(name) || declared_.contains(name) || is_built_in(name);
    });
    return reading_;
  }

 private:
  [[nodiscard]] std::string token(size_t at) const { return at < code_.size() ? code_[at] : ""; }
  [[nodiscard]] bool is_type(const std::string& word) const {
    return types_.contains(word) || plain_type(word) || is_one_of(word, "unsigned signed auto void dim3");
  }

  // Records a use of a name that may be a knob. If its uses differ in kind, a type wins over a number, and a
  // number over a switch.
  void use(const std::string& name, Knob::Kind kind) {
    if (!is_identifier(name) || is_built_in(name) || plain_type(name)) return;
    const auto [entry, is_new] = kinds_.try_emplace(name, kind);
    if (is_new) order_.push_back(name);
    if (kind == Knob::Kind::kType || entry->second == Knob::Kind::kSwitch) entry->second = kind;
  }

  // Records the names that a preprocessor directive tests, uses or defines. `rest` is its operand.
  void read_directive(const CodeLine& line, Span rest) {
    const std::string& word = line.keyword;
    const std::string guard = std::exchange(guard_, "");
    if (word == "ifdef" || word == "ifndef" ||
        (word == "if" && std::ranges::count(rest, "defined") == 1 && rest.size() <= 5)) {
      const std::string& name = rest.back() == ")" && rest.size() > 1 ? rest[rest.size() - 2] : rest.back();
      if (word == "ifndef" || rest[0] == "!") guard_ = name;
      if (std::ranges::count(reading_.only_tested, name) == 0) reading_.only_tested.push_back(name);
    } else if (word == "if" || word == "elif") {
      for (size_t at = 0; at < rest.size(); ++at) {
        const bool is_compared = std::ranges::any_of(
            rest, [](const std::string& each) { return is_one_of(each, "== != < > <= >= %"); });
        const bool is_only_tested =
            (at > 0 && rest[at - 1] == "defined") || (at > 1 && rest[at - 2] == "defined");
        if (!is_only_tested) use(rest[at], is_compared ? Knob::Kind::kNumber : Knob::Kind::kSwitch);
      }
    } else if (line.directive == Directive::kDefine) {
      read_definition(rest, line.operand.starts_with(rest[0] + "("), guard);
    } else if (line.directive == Directive::kPragma && rest[0] == "unroll") {
      note_uses(rest.subspan(1));
    }
  }

  // Records a #define as a type alias, a knob's default or a constant, where it is one. Its body is appended
  // to the code, without the macro's own parameters, so that the names in it count as used.
  void read_definition(Span definition, bool takes_arguments, const std::string& guard) {
    const std::string& name = definition[0];
    Tokens body(definition.begin() + 1, definition.end());
    declared_.insert(name);
    if (takes_arguments) {
      const Tokens own(body.begin(), std::ranges::find(body, ")"));
      std::ranges::replace_if(
          body,
          [&](const std::string& each) { return is_identifier(each) && std::ranges::count(own, each) > 0; },
          "0");
    } else if (body.size() == 1 && is_type(body[0])) {
      types_[name] = body[0];
    } else if (name == guard && body.size() == 1 && parse_number<int64_t>(body[0])) {
      fallbacks_[name] = body[0];
    } else if (body.size() == 1) {
      constants_[name] = body[0];
    }
    code_.insert(code_.end(), body.begin(), body.end());
    code_.emplace_back(";");
  }

  // Collects the names and types that the source declares. A name counts as declared if it follows a type or
  // another name, continues a list of declarators, is assigned to, or is listed in an enum.
  void note_declarations() {
    for (size_t at = 1, statement = 0; at < code_.size(); ++at) {
      if (is_one_of(code_[at - 1], "; { }")) statement = at;
      if (code_[at] == "{" && (code_[at - 1] == "enum" || token(at - 2) == "enum"))
        declared_.insert(code_.begin() + static_cast<ptrdiff_t>(at),
                         code_.begin() + static_cast<ptrdiff_t>(end_of_bracket(code_, at)));
      if (!is_identifier(code_[at])) continue;
      if (code_[statement] == "typedef" && token(at + 1) == ";") types_[code_[at]] = code_[at - 1];
      if (code_[at - 1] == "typename") types_.try_emplace(code_[at], "float");
      if (is_one_of(code_[at - 1], "struct class")) types_.try_emplace(code_[at], "struct");

      size_t before = at - 1;
      while (before > 0 && (is_one_of(code_[before], "* &") || is_one_of(code_[before], kQualifiers)))
        --before;
      const bool follows_name = is_identifier(code_[at - 1]) && !is_built_in(code_[at - 1]);
      const bool is_of_formal =
          code_[at - 1] != code_[before] && before > 0 && is_one_of(code_[before - 1], kQualifiers);
      const bool is_in_list =
          code_[at - 1] == "," && is_one_of(token(at + 1), "; , [") && declares_from(statement, at);
      if (is_type(code_[before]) || follows_name || is_of_formal || is_in_list || token(at + 1) == "=" ||
          is_one_of(code_[at - 1], "struct class typename namespace"))
        declared_.insert(code_[at]);
    }
  }

  // Returns whether the statement that starts at `statement` is a declaration, with `at` outside its
  // parentheses.
  [[nodiscard]] bool declares_from(size_t statement, size_t at) const {
    constexpr size_t kLongestDeclaration = 500;
    if (at - statement > kLongestDeclaration) return false;
    const Span so_far = Span(code_).subspan(statement, at - statement);
    const auto first = std::ranges::find_if_not(
        so_far, [](const std::string& each) { return is_one_of(each, kQualifiers) || each == "__shared__"; });
    return first != so_far.end() && is_type(*first) &&
           std::ranges::count(so_far, "(") == std::ranges::count(so_far, ")");
  }

  // Records the names used in each top-level declaration. The host functions of a CUDA file are skipped,
  // because they use names from headers that we do not read.
  void note_uses_on_the_device() {
    const bool is_cuda = std::ranges::count(code_, "__global__") > 0;
    for (size_t first = 0, at = 0; at < code_.size(); ++at) {
      const bool is_function = code_[at] == "{" && at > 0 && code_[at - 1] == ")";
      if (is_function) at = std::min(end_of_bracket(code_, at), code_.size() - 1);
      if (!is_function && code_[at] != ";") continue;
      const Span part = Span(code_).subspan(first, at + 1 - first);
      first = at + 1;
      const auto has = [&](std::string_view words) {
        return std::ranges::any_of(part, [&](const std::string& each) { return is_one_of(each, words); });
      };
      if (is_cuda && is_function && !has("__global__ __device__")) continue;
      note_uses(part);
      if (!has("__kernel kernel __global__"))
        dimensions_of_helpers_ = std::max(dimensions_of_helpers_, dimensions_in(part));
    }
  }

  // Returns the arguments of a reqd_work_group_size attribute between two token indices, with constant macros
  // expanded.
  [[nodiscard]] std::vector<std::string> required_group_in(size_t first, size_t end) const {
    std::vector<std::string> lengths;
    for (size_t at = first; at < end; ++at) {
      if (code_[at] != "reqd_work_group_size" || code_[at + 1] != "(") continue;
      for (const Tokens& length :
           at_commas(Span(code_).subspan(at + 2, end_of_bracket(code_, at + 1) - at - 2))) {
        std::string& text = lengths.emplace_back();
        for (const std::string& each : length) text += constants_.contains(each) ? constants_.at(each) : each;
      }
    }
    return lengths;
  }

  // Records each identifier as a possible knob, except members, called functions and namespaces. One in the
  // position of a type counts only if it is in capitals.
  void note_uses(Span tokens) {
    for (size_t at = 0; at < tokens.size(); ++at) {
      const auto near = [&](ptrdiff_t offset) {
        return at + static_cast<size_t>(offset) < tokens.size() ? tokens[at + static_cast<size_t>(offset)]
                                                                : "";
      };
      const bool is_member =
          near(-1) == "." || (near(-1) == ">" && near(-2) == "-") || (near(-1) == ":" && near(-2) == ":");
      if (is_member || near(1) == "(" || (near(1) == ":" && near(2) == ":")) continue;
      const bool stands_for_type = (is_identifier(near(1)) && !is_one_of(near(-1), "#")) ||
                                   (near(1) == "*" && is_one_of(near(-1), kQualifiers));
      const bool is_upper_case =
          std::ranges::none_of(tokens[at], [](unsigned char c) { return std::islower(c) != 0; });
      if (!stands_for_type || is_upper_case)
        use(tokens[at], stands_for_type ? Knob::Kind::kType : Knob::Kind::kNumber);
    }
  }

  // Parses one formal parameter of a kernel.
  [[nodiscard]] Formal formal_of(Tokens tokens) const {
    const auto has = [&](std::string_view words) {
      return std::ranges::any_of(tokens, [&](const std::string& each) { return is_one_of(each, words); });
    };
    Formal formal{.is_pointer = has("* ["), .is_local = has("local __local")};
    const auto star = std::ranges::find(tokens, "*");
    formal.is_constant = std::any_of(tokens.begin(), star, [](const std::string& each) {
      return is_one_of(each, "const constant __constant");
    });
    const bool is_unsigned = has("unsigned");

    // Reduce the tokens to the type and the name.
    tokens.erase(std::ranges::find_if(tokens, [](const std::string& each) { return is_one_of(each, "[ ="); }),
                 tokens.end());
    std::erase_if(tokens, [](const std::string& each) {
      return !is_identifier(each) || is_one_of(each, kQualifiers) || is_one_of(each, "unsigned signed std");
    });
    if (tokens.empty()) return formal;
    formal.name = tokens.back();
    formal.type_name = tokens.size() > 1 ? tokens[0] : "int";

    // Resolve type aliases. A type that the source leaves undefined is assumed to be float.
    for (size_t step = 0; step < types_.size() && types_.contains(formal.type_name); ++step)
      formal.type_name = types_.at(formal.type_name);
    const bool is_open = kinds_.contains(formal.type_name) && formal.type_name != "struct" &&
                         !declared_.contains(formal.type_name);
    if (const auto plain = plain_type(is_open ? "float" : (is_unsigned ? "u" : "") + formal.type_name))
      std::tie(formal.type, formal.lanes) = *plain;
    return formal;
  }

  [[nodiscard]] size_t start_of_declaration(size_t at) const {
    while (at > 0 && !is_one_of(code_[at - 1], "; }")) --at;
    return at;
  }

  // Reads the template parameters, if any, of the kernel whose keyword is at `marker`. A type is instantiated
  // as float, and a value becomes a knob.
  void read_template(size_t marker, Signature& kernel) {
    const size_t start = start_of_declaration(marker);
    if (code_[start] != "template" || token(start + 1) != "<") return;
    for (Tokens& part :
         at_commas(Span(code_).subspan(start + 2, end_of_bracket(code_, start + 1) - start - 2))) {
      part.erase(std::ranges::find(part, "="), part.end());
      if (part.empty()) continue;
      const Knob::Kind kind = is_one_of(part[0], "typename class") ? Knob::Kind::kType
                              : part[0] == "bool"                  ? Knob::Kind::kSwitch
                                                                   : Knob::Kind::kNumber;
      // The knob needs a prefix, because a macro with the parameter's own name would replace it in the
      // template's declaration.
      kernel.template_parameters.push_back(kind == Knob::Kind::kType ? "float" : "TUNED_" + part.back());
      if (templated_.insert(part.back()).second && kind != Knob::Kind::kType)
        use("TUNED_" + part.back(), kind);
    }
  }

  // Reads the kernel whose keyword, such as __global__, is at `marker`. A declaration without a body is
  // ignored.
  void read_signature(size_t marker) {
    Signature kernel;
    // Find the parameter list, skipping attributes such as __launch_bounds__(...).
    size_t open = marker + 1;
    for (; open < code_.size() && !is_one_of(code_[open], "; {"); ++open) {
      if (code_[open] != "(") continue;
      if (!code_[open - 1].starts_with("__")) break;
      open = end_of_bracket(code_, open);
    }
    if (token(open) != "(") return;
    const size_t close = end_of_bracket(code_, open);
    if (token(close + 1) != "{") return;

    kernel.name = code_[open - 1];
    read_template(marker, kernel);
    for (const Tokens& part : at_commas(Span(code_).subspan(open + 1, close - open - 1)))
      kernel.formals.push_back(formal_of(part));
    const Span whole = Span(code_).subspan(marker, end_of_bracket(code_, close + 1) - marker);
    kernel.tokens = {whole.begin(), whole.end()};
    kernel.dimensions = dimensions_in(whole);
    kernel.required_group = required_group_in(start_of_declaration(marker), open);
    reading_.kernels.push_back(std::move(kernel));
  }

  Tokens code_;        // the source with the bodies of its macros, and no other directives
  std::string guard_;  // the macro that the previous directive tested for being undefined
  std::set<std::string> declared_;
  std::set<std::string> templated_;
  std::map<std::string, std::string> types_;  // the source's type names, and what they stand for
  std::map<std::string, std::string> fallbacks_;
  std::map<std::string, std::string> constants_;
  size_t dimensions_of_helpers_ = 1;
  std::map<std::string, Knob::Kind> kinds_;
  std::vector<std::string> order_;  // the keys of kinds_, in the order in which they were recorded
  Reading reading_;
};

}  // namespace

Reading read_kernels(const Source& source) { return KernelReader(source).read(); }

}  // namespace tunefarm::starter
