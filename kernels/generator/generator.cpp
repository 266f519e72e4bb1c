#include "kernels/generator/generator.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "common/hash.h"
#include "kernels/generator/families.h"
#include "kernels/generator/problem_file.h"
#include "kernels/generator/product_space.h"
#include "problem/successor_source.h"

namespace tunefarm::kernels {
namespace {

// Returns the macros that read and write the operands' narrow types. The usual prelude can read halves.
std::string narrow_types_of(const Draft& draft) {
  std::set<ElementType> types;
  for (const Operand& operand : draft.program.operands) {
    if (operand.narrow_type && (operand.narrow_type != ElementType::kHalf || operand.is_written))
      types.insert(*operand.narrow_type);
  }
  if (types.empty()) return "";
  std::string in_use;
  for (const ElementType type : types) in_use += fmt::format("#define HAS_{}\n", traits_of(type).name);
  return "\n" + fill_template(draft.is_cuda ? "cuda_narrow" : "opencl_narrow", {{"TYPES_IN_USE", in_use}});
}

// Returns the header that defines the templates' types and macros for the draft's language and precision.
std::string prelude_of(const Draft& draft) {
  const bool has_half =
      std::ranges::count(draft.program.operands, ElementType::kHalf, &Operand::narrow_type) > 0;
  std::string functions;
  for (const Operation& operation : operations()) {
    if (operation.form == Operation::Form::kFunction)
      functions += fmt::format("OF_{}({})\n", operation.arity == 1 ? "ONE" : "TWO", operation.spelling);
  }
  const std::string usual = fill_template(
      draft.is_cuda ? "cuda" : "opencl",
      {{"REAL", draft.is_float64 ? "double" : "float"},
       {"NUMBER", draft.is_float64 ? "digits" : "digits##f"},
       {"ENABLE_FLOAT64", draft.is_float64 ? "#pragma OPENCL EXTENSION cl_khr_fp64 : enable" : ""},
       {"INCLUDE_HALF", has_half ? "#include <cuda_fp16.h>" : ""},
       {"WIDEN_HALF", has_half ? "FUNCTION real widened(half x) { return __half2float(x); }" : ""},
       {"LANE_FUNCTIONS", functions}});
  return usual + narrow_types_of(draft);
}

// Returns an expression that holds if every row of every operand begins and ends at a multiple of 4 elements,
// or 8 for a narrow type. That aligns every vector of up to that many.
std::string alignment_test(const Draft& draft) {
  std::set<std::string> tests;
  for (const Operand& operand : draft.program.operands) {
    if (operand.shape.empty()) continue;
    Shape lengths = operand.steps_in_memory();
    lengths.back() = operand.extents_in_memory().back();
    if (operand.offset) lengths.push_back(*operand.offset);
    for (const Extent& length : lengths)
      tests.insert(fmt::format("{} % {} == 0", length.text(), operand.narrow_type ? 8 : 4));
  }
  return tests.empty() ? "1" : fmt::to_string(fmt::join(tests, " and "));
}

// Adds a pack's kernels from the family that suits it, below a comment that quotes its statements.
void add_pack(Draft& draft, const Pack& pack, size_t number) {
  std::string latest;
  for (const Step& step : pack) {
    if (std::exchange(latest, step.text) != step.text) draft.source += fmt::format("// {}\n", step.text);
  }
  draft.source += "\n";
  switch (pack[0].kind) {
    case Step::Kind::kRows:
      return add_rows(draft, pack, number);
    case Step::Kind::kColumns:
      return add_columns(draft, pack, number);
    case Step::Kind::kOnePass:
      return add_one_pass(draft, pack, number);
    case Step::Kind::kProduct:
      return add_product(draft, pack, number);
    default:
      return transposed_in(pack[0]) != nullptr ? add_transposition(draft, pack, number)
                                               : add_stream(draft, pack, number);
  }
}

// Returns a hash of the statements and operands, which spacing, comments and the templates do not affect. It
// must stay stable, because the names of stored problems depend on it.
std::string hash_of_meaning(const Program& program) {
  Hasher hasher;
  for (const Assignment& assignment : program.assignments) {
    std::string text = assignment.text;
    std::erase(text, ' ');
    hasher.add(text);
  }
  std::set<std::string> operands;
  for (const Operand& operand : program.operands) {
    const auto type = operand.narrow_type
                          ? 1 + (std::ranges::find(kNarrowTypes, *operand.narrow_type) - kNarrowTypes.begin())
                          : 0;
    std::string text = fmt::format("{} {}{:d}", operand.name, type, operand.is_column_major);
    for (const Extent& extent : operand.shape) text += "," + extent.text();
    for (const auto& layout : {operand.leading, operand.stride, operand.offset})
      text += ";" + (layout ? layout->text() : "");
    operands.insert(text);
  }
  for (const std::string& operand : operands) hasher.add(operand);
  return hasher.hex();
}

// Throws InputError unless `name` is safe as a file name, because the generated files are named after it.
void check_name(const std::string& name) {
  constexpr size_t kLongest = 100;
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '-' || c == '.';
  };
  if (name.size() > kLongest || std::isalnum(static_cast<unsigned char>(name[0])) == 0 ||
      !std::ranges::all_of(name, is_plain))
    throw InputError(
        Place{"--name"},
        fmt::format("a name has up to {} letters and digits, and '-', '_' or '.' between them", kLongest));
}

// Returns the word for a request's precision in a problem's name, with its dash. It is empty for float32.
std::string precision_word(const Request& request) {
  if (request.is_float64) return "-float64";
  if (request.float32_products == Float32Products::kPlain) return "";
  return request.float32_products == Float32Products::kTf32 ? "-tf32" : "-split";
}

// Throws InputError for a type or a precision that the draft's language or its statements cannot have.
void check_types(const Draft& draft, const Request& request) {
  const Place place{request.name.value_or("--statement")};
  const char* advice = "give --device cuda, or --arch to compile without a GPU";
  for (const Operand& operand : draft.program.operands) {
    if (!draft.is_cuda && draft.type_of(operand.name).bytes == 1)
      throw InputError(place, fmt::format("'{}' is float8, which needs CUDA; {}", operand.name, advice));
  }
  if (draft.float32_products == Float32Products::kPlain) return;
  const std::string word = precision_word(request).substr(1);
  if (!draft.is_cuda)
    throw InputError(place, fmt::format("{} is for tensor cores, and needs CUDA; {}", word, advice));
  const std::optional<FactorTypes> factors = tensor_core_types(draft);
  if (!factors || factors->a != ElementType::kFloat32)
    throw InputError(place,
                     fmt::format("{} needs a matrix product, and all factors of products in float32", word));
}

// Returns the source that a file of these contents would have among the others.
Source source_with(ProblemFiles others, const std::string& path, const std::string& contents) {
  others.add(path, contents);
  return read_source(others, path, {}, Place{path});
}

}  // namespace

ProblemFiles generate(Request request) {
  Draft draft{parse_program(request.statements, request.shapes),
              {},
              request.is_cuda,
              request.is_float64,
              request.float32_products};
  const std::string meaning = hash_of_meaning(draft.program);
  draft.steps = steps_of(draft.program);
  check_types(draft, request);
  if (draft.is_cuda) draft.define("ALIGNED", alignment_test(draft));
  size_t number = 0;
  for (const Pack& pack : pack_steps(draft.steps)) add_pack(draft, pack, ++number);
  number = 0;
  for (const Step& step : draft.steps) add_reference(draft, step, ++number);

  if (!request.name) {
    request.name = fmt::format("statement-{:.8}{}{}{}", meaning, precision_word(request),
                               request.is_padded ? "-padded" : "", request.is_cuda ? "-cuda" : "");
  }
  const std::string& name = *request.name;
  check_name(name);

  const std::string ending = draft.is_cuda ? ".cu" : ".cl";
  const std::string include = fmt::format("#include \"{}_words.h\"\n\n", name);
  ProblemFiles files("", name + ".toml");
  files.origin = "generated by tunefarm";
  files.add(files.main(), problem_file_of(draft, request));
  files.add(name + "_words.h", prelude_of(draft));
  files.add(name + ending, include + draft.source);
  const std::string reference_path = name + "_reference" + ending;
  std::string reference = include + draft.reference_source;
  if (draft.reference_source != draft.serial_reference_source) {
    reference += succession_line(source_with(files, reference_path, reference),
                                 source_with(files, reference_path, include + draft.serial_reference_source));
  }
  files.add(reference_path, reference);
  return files;
}

}  // namespace tunefarm::kernels
