#include "kernels/builtin.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <filesystem>
#include <set>

#include "common/text.h"
#include "kernels/language/program.h"

namespace tunefarm {
namespace {

// A built-in operation, written in the statement language.
struct Builtin {
  std::string_view name;
  std::string_view
      statement;  // with braces around the operands that may be transposed, and around a repeated part
  std::string_view operands;   // inputs first; "a:mk" declares a[m, k]
  size_t inputs;               // the number of read-only operands
  std::string_view own_words;  // the words it accepts besides those that all accept
  bool suits_padding = true;   // zeros beyond its operands do not change its result
};

constexpr auto kBuiltins = std::to_array<Builtin>(
    {{"axpy", "y = alpha*x + y", "x:n y:n", 1, ""},
     {"dot", "result = dot(x, y)", "x:n y:n", 2, ""},
     {"nrm2", "result = norm2(x)", "x:n", 1, ""},
     {"gemv", "y = alpha*{a}*x + beta*y", "a:mn x:n y:m", 2, "t col"},
     {"ger", "a = alpha*outer(x, y) + a", "x:m y:n a:mn", 2, "col"},
     {"gemm", "c = {a}*{b}", "a:mk b:kn c:mn", 2, "tf32 split nt tn tt col batched scaled"},
     {"transpose", "b = trans(a)", "a:mn b:nm", 1, "col batched"},
     // These multiply by a row's reciprocal, which is cheaper than a quotient for each element.
     {"softmax", "y = exp(x - reduce_rows<max>(x)) .* (1 / reduce_rows<sum>(exp(x - reduce_rows<max>(x))))",
      "x:mn y:mn", 1, "batched", false},
     {"rmsnorm", "y = x .* (1 / sqrt(reduce_rows<sum>(x .* x)/n + eps)) .* weight", "x:mn weight:n y:mn", 2,
      "batched", false},
     {"layernorm",
      "y = {centred} .* (1 / sqrt(reduce_rows<sum>({centred} .* {centred})/n + eps)) .* weight + bias",
      "x:mn weight:n bias:n y:mn", 3, "batched", false}});

// A word that may follow the operation in a built-in name.
struct Word {
  std::string_view name;
  std::string_view meaning;
  bool is_for_all = false;
};

// The words are listed in the order that they have in a canonical, stored name.
constexpr auto kWords = std::to_array<Word>({
    {"float64", "in place of float32", true},
    {"tf32", "tensor cores may cut a and b to tf32"},
    {"split", "tensor cores may multiply a and b as three bfloat16 planes each"},
    {"half", "the inputs that are only read are half", true},
    {"bfloat16", "they are bfloat16", true},
    {"float8", "they are float8_e4m3; `gemm` is then `c = scale_a*scale_b*a*b`", true},
    {"float8_e5m2", "the same with that type", true},
    {"to-half", "the vector or matrix that is written is half", true},
    {"to-bfloat16", "it is bfloat16", true},
    {"to-float8", "it is float8_e4m3; `gemm` multiplies it by `scale_c`", true},
    {"to-float8_e5m2", "the same with that type", true},
    {"t", "a is stored transposed, as [n, m]"},
    {"nt", "b is stored transposed, as [n, k]"},
    {"tn", "a is stored transposed, as [k, m]"},
    {"tt", "both are"},
    {"col", "matrices are column-major"},
    {"batched", "`batch` of each matrix, one after another"},
    {"scaled", "`c = alpha*a*b + beta*c`"},
    {"strided", "sizes such as `lda`, `incx`, `offa` and `stridea` say where the elements are", true},
    {"padded",
     "variants need sizes that are multiples of their blocks; not for `softmax` and the two norms of rows",
     true},
    {"cuda", "for CUDA; a CUDA `--device` implies it", true},
});

using Words = std::set<std::string, std::less<>>;

// Returns the words of a name that follow its operation. "to" belongs to the word after it.
Words words_of(const std::vector<std::string_view>& parts) {
  Words words;
  for (size_t i = 1; i < parts.size(); ++i) {
    const bool is_output = parts[i] == "to" && i + 1 < parts.size();
    if (is_output) ++i;
    const std::string_view word = parts[i] == "float8_e4m3" ? "float8" : parts[i];
    words.insert(fmt::format("{}{}", is_output ? "to-" : "", word));
  }
  return words;
}

// Returns the word for a narrow type that follows `prefix` in one of `words`, or an empty string.
std::string type_after(const std::string& prefix, const Words& words) {
  for (const std::string& word : words) {
    if (word.starts_with(prefix) && kernels::narrow_type_called(word.substr(prefix.size())))
      return word.substr(prefix.size());
  }
  return "";
}

bool is_transposed(std::string_view operand, const Words& words) {
  return operand == "a" ? words.contains("t") || words.contains("tn") || words.contains("tt")
                        : operand == "b" && (words.contains("nt") || words.contains("tt"));
}

// Returns the declarations of the operands in the syntax of --shape, for the form that `words` select.
std::string shapes_of(const Builtin& builtin, const Words& words) {
  std::vector<std::string> declarations;
  for (const std::string_view operand : split(builtin.operands, ' ')) {
    const std::string_view name = operand.substr(0, operand.find(':'));
    std::string extents(operand.substr(name.size() + 1));
    const bool is_matrix = extents.size() == 2;
    const bool is_batch = is_matrix && words.contains("batched");
    if (is_transposed(name, words)) std::swap(extents[0], extents[1]);
    std::string& text = declarations.emplace_back(
        fmt::format("{}[{}{}]", name, is_batch ? "batch, " : "", fmt::join(extents, ", ")));
    const std::string type = type_after(declarations.size() <= builtin.inputs ? "" : "to-", words);
    if (!type.empty()) text += " " + type;
    if (words.contains("col") && is_matrix) text += " col";
    if (!words.contains("strided")) continue;
    text += fmt::format(" {1}{0} offset=off{0}", name, is_matrix ? "ld=ld" : "stride=inc");
    if (is_batch) text += fmt::format(" stride=stride{}", name);
  }
  return fmt::to_string(fmt::join(declarations, ", "));
}

// Returns the statement for the form that `words` select. A product's 8-bit operands have scales.
std::string statement_of(const Builtin& builtin, const Words& words) {
  std::string statement(builtin.statement);
  if (builtin.name == "gemm") {
    std::string value = type_after("", words).starts_with("float8") ? "scale_a*scale_b*{a}*{b}" : "{a}*{b}";
    if (words.contains("scaled")) value = fmt::format("alpha*{} + beta*c", value);
    if (type_after("to-", words).starts_with("float8")) value = fmt::format("scale_c*({})", value);
    statement = "c = " + value;
  }
  return fmt::format(fmt::runtime(statement), fmt::arg("a", is_transposed("a", words) ? "trans(a)" : "a"),
                     fmt::arg("b", is_transposed("b", words) ? "trans(b)" : "b"),
                     fmt::arg("centred", "(x - reduce_rows<sum>(x)/n)"));
}

bool is_strided(const std::string& name) { return name.find("-strided") != std::string::npos; }

}  // namespace

std::optional<kernels::Request> builtin_request(const std::string& name) {
  const std::vector<std::string_view> parts = split(name, '-');
  const auto* builtin = std::ranges::find(kBuiltins, parts[0], &Builtin::name);
  if (builtin == kBuiltins.end()) return std::nullopt;

  // Reject contradictory words, and drop those that only state a default.
  Words words = words_of(parts);
  const auto at_most_one = [&](std::initializer_list<const char*> choices) {
    return std::ranges::count_if(choices, [&](const char* word) { return words.contains(word); }) <= 1;
  };
  if (!at_most_one({"float32", "float64"}) || !at_most_one({"float64", "tf32", "split"}) ||
      !at_most_one({"tf32", "split", "half", "bfloat16", "float8", "float8_e5m2"}) ||
      !at_most_one({"to-half", "to-bfloat16", "to-float8", "to-float8_e5m2"}) ||
      !at_most_one({"row", "col"}) || !at_most_one({"nn", "nt", "tn", "tt"}))
    return std::nullopt;
  for (const char* usual : {"float32", "to-float32", "nn", "row"}) words.erase(usual);
  const bool writes_only_scalars = split(builtin->operands, ' ').size() == builtin->inputs;
  if (writes_only_scalars && !type_after("to-", words).empty()) return std::nullopt;
  if (words.contains("padded") && !builtin->suits_padding) return std::nullopt;

  // Build the canonical name, and reject any word that the operation does not accept.
  kernels::Request request{.name = std::string(builtin->name),
                           .is_cuda = words.contains("cuda"),
                           .is_float64 = words.contains("float64"),
                           .is_padded = words.contains("padded")};
  if (words.contains("tf32")) request.float32_products = kernels::Float32Products::kTf32;
  if (words.contains("split")) request.float32_products = kernels::Float32Products::kSplit;
  size_t known = 0;
  for (const Word& word : kWords) {
    if (!words.contains(word.name) ||
        (!word.is_for_all && std::ranges::count(split(builtin->own_words, ' '), word.name) == 0))
      continue;
    *request.name += fmt::format("-{}", word.name);
    ++known;
  }
  if (known < words.size()) return std::nullopt;

  request.statements = statement_of(*builtin, words);
  request.shapes = shapes_of(*builtin, words);
  return request;
}

bool is_reserved_name(const std::string& name) { return name == "gemm"; }

bool means_a_file(const std::string& name_or_path) {
  std::error_code missing;
  return !is_reserved_name(name_or_path) && std::filesystem::is_regular_file(name_or_path, missing);
}

bool can_generate_again(const std::string& name, const std::vector<std::string>& paths) {
  // Every generated problem has a header of this name.
  return !is_strided(name) && std::ranges::count(paths, name + "_words.h") > 0;
}

std::string name_on(const std::string& backend, const std::string& name) {
  const size_t suffix = std::min(name.find('@'), name.size());
  const auto request = builtin_request(name.substr(0, suffix) + (backend == "cuda" ? "-cuda" : ""));
  return request ? *request->name + name.substr(suffix) : name;
}

ProblemFiles find_problem(const std::string& name_or_path, const Sizes& sizes, bool as_main_size) {
  const bool is_file = means_a_file(name_or_path);
  if (std::optional<kernels::Request> request = is_file ? std::nullopt : builtin_request(name_or_path)) {
    if (as_main_size || is_strided(*request->name)) request->sizes = sizes;
    return kernels::generate(*request);
  }
  std::error_code missing;
  if (std::filesystem::is_directory(name_or_path, missing))
    throw InputError(Place{name_or_path}, "it is a folder, not a problem file");
  if (std::filesystem::exists(name_or_path, missing)) return ProblemFiles::on_disk(name_or_path);

  // It is neither a file nor a built-in problem, so report what may have been meant.
  std::vector<std::string> names;
  names.reserve(kBuiltins.size());
  for (const Builtin& builtin : kBuiltins) names.emplace_back(builtin.name);
  std::ranges::sort(names);
  const std::string operation = name_or_path.substr(0, name_or_path.find('-'));
  throw InputError(
      Place{name_or_path},
      is_builtin(operation)
          ? fmt::format(
                "there is no such file, and {} has no such form; `tunefarm generate --list` has its words",
                operation)
          : "there is no such file, and it is an " + unknown_name("built-in problem", name_or_path, names));
}

std::string supported_list() {
  std::string text = "| operation | meaning |\n| --- | --- |\n";
  for (const kernels::Operation& operation : kernels::operations())
    text += fmt::format("| `{}` | {} |\n", operation.usage, operation.meaning);
  text += "\n| built-in | statement | shapes | words of its own |\n| --- | --- | --- | --- |\n";
  for (const Builtin& builtin : kBuiltins) {
    const kernels::Request request = builtin_request(std::string(builtin.name)).value();
    text += fmt::format("| `{}` | `{}` | `{}` | {} |\n", builtin.name, request.statements, request.shapes,
                        builtin.own_words);
  }
  text += "\n| word | meaning |\n| --- | --- |\n";
  for (const Word& word : kWords) text += fmt::format("| `-{}` | {} |\n", word.name, word.meaning);
  return text;
}

}  // namespace tunefarm
