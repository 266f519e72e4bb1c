#include "problem/t1/arguments.h"

#include <fmt/format.h>

#include "common/backend_traits.h"
#include "common/text.h"
#include "problem/array_file.h"
#include "problem/c_reader.h"
#include "problem/npy.h"

namespace tunefarm::t1 {
namespace {

// Returns whether the name stands between a __constant__ and the end of that declaration.
bool declares_constant(const Source& source, const std::string& name) {
  bool in_declaration = false;
  for (CReader reader(source.text); const std::optional<CodeLine> line = reader.next();) {
    for (const std::string& token : tokens_of(line->text)) {
      if (in_declaration && token == name) return true;
      in_declaration = token == "__constant__" || (in_declaration && token != ";");
    }
  }
  return false;
}

// As in KTT, a value without a FillType is a constant.
std::string fill_type_of(const Json& spec) {
  if (spec.contains("FillType")) return word_in(spec, "FillType");
  return spec.contains("FillValue") ? "constant" : "random";
}

}  // namespace

Arguments::Arguments(File& file, Problem& problem, const std::string& backend, const Source& source)
    : file_(file), problem_(problem), backend_(backend), source_(source) {
  size_t number = 0;
  for (const Json& spec : member(file.kernel(), "Arguments")) {
    std::string name = text_member(spec, "Name");
    if (name.empty()) name = fmt::format("argument{}", number);
    if (std::ranges::count(declared, name, &Field::key) > 0)
      throw InputError(file.place_of(name), fmt::format("two arguments are called '{}'", name));
    add(spec, name);
    ++number;
  }
  add_references();
}

Arguments::Type Arguments::type_of(const Json& spec, const std::string& name) {
  const std::string word = word_in(spec, "Type");
  const Json& bytes = member(spec, "TypeSize");
  if (word == "bool") return {ElementType::kUint8, 1, true};
  if (word == "custom") {
    if (!bytes.is_number_integer() || bytes < 1 || bytes > INT32_MAX)
      throw InputError(fmt::format("the argument '{}' has a custom Type, and so needs a TypeSize", name));
    return {ElementType::kUint8, bytes.get<int64_t>()};
  }

  // T1's float16 is a vector, and its int16 is not, so only the names of reals take a width.
  std::optional<Type> type;
  for (const std::string real : {"half", "float", "double"}) {
    for (const int64_t width : {2, 4, 8, 16}) {
      if (word == fmt::format("{}{}", real, width)) type = Type{find_opencl_type(real)->type, width};
    }
  }
  for (const ElementTraits& traits : element_types()) {
    if (!type && !word.empty() && (word == traits.name || word == traits.opencl_name))
      type = Type{traits.type};
  }
  if (!type) throw InputError(fmt::format("the argument '{}' has the unknown Type '{}'", name, word));

  const int64_t own_bytes = type->width * static_cast<int64_t>(traits_of(type->number).bytes);
  if (!bytes.is_null() && bytes != own_bytes) {
    throw InputError(fmt::format("the argument '{}' has a TypeSize of {}, but a {} has {} bytes", name,
                                 dump(bytes), word, own_bytes));
  }
  return *type;
}

// Kernel Tuner's "MemType": "Constant" sets a symbol and passes the argument too. KTT's "Symbol" only sets
// it. OpenCL has no symbols, and passes both.
void Arguments::add(const Json& spec, const std::string& name) {
  const std::string memory = word_in(spec, "MemoryType");
  if (memory != "scalar" && memory != "vector" && memory != "local" && memory != "symbol") {
    throw InputError(file_.place_of(name),
                     fmt::format("the MemoryType of '{}' is none of Scalar, Vector, Local and Symbol", name));
  }
  const bool has_symbols = backend_has(backend_, Capability::kLaunchAttributes);
  bool is_constant = has_symbols && (memory == "symbol" || word_in(spec, "MemType") == "constant");
  if (is_constant && memory != "symbol" && !declares_constant(source_, name)) {
    file_.warn(name,
               fmt::format("the source declares no __constant__ '{}', so it is only an argument", name));
    is_constant = false;
  }

  const Type type = type_of(spec, name);
  if (memory == "scalar" || (memory == "symbol" && !spec.contains("Size"))) {
    add_scalar(spec, name, type);
  } else {
    add_buffer(spec, name, type, is_constant);
  }
  if (is_constant) constants.push_back(file_.scalar(name, name));
  if (memory != "symbol" || !has_symbols) passed.push_back(name);
  file_.note_unused(spec, {"Name", "Type", "TypeSize", "Size", "MemoryType", "MemType", "AccessType",
                           "Output", "FillType", "FillValue", "DataSource"});
}

void Arguments::add_scalar(const Json& spec, const std::string& name, const Type& type) {
  if (spec.contains("FillType") && fill_type_of(spec) != "constant")
    file_.warn(name, fmt::format("'{}' is a scalar, so it has its FillValue whatever its FillType", name));
  const std::string value =
      file_.checked(member(spec, "FillValue"), fmt::format("the FillValue of '{}'", name), Sees::kParameters);
  if (word_in(spec, "Type") == "custom") {
    throw InputError(file_.place_of(name),
                     fmt::format("'{}' is a scalar of a custom Type, which cannot be passed", name));
  }
  std::vector members{file_.scalar("type", traits_of(type.number).name),
                      file_.scalar("value", spec["FillValue"].is_string() ? Json(value) : spec["FillValue"])};
  if (type.width > 1) members.push_back(file_.scalar("lanes", type.width));
  declared.push_back(file_.table(name, std::move(members)));
}

void Arguments::add_buffer(const Json& spec, const std::string& name, const Type& type, bool is_constant) {
  const bool is_local = word_in(spec, "MemoryType") == "local";
  const bool is_input = is_constant || word_in(spec, "AccessType") == "readonly";
  if (is_input && member(spec, "Output") == 1)
    file_.warn(name, fmt::format("'{}' is only read, and so is no Output", name));
  std::string count = file_.checked(member(spec, "Size"), fmt::format("the Size of '{}'", name),
                                    is_local ? Sees::kParameters : Sees::kSizes);
  if (type.width > 1) count = fmt::format("{} * ({})", type.width, count);

  std::vector members{file_.scalar("type", traits_of(type.number).name), file_.scalar("count", count),
                      file_.scalar("access", is_local ? "local" : (is_input ? "read" : "readwrite"))};
  try {
    if (const auto contents = is_local ? std::nullopt : contents_of(spec, name, type))
      members.push_back(*contents);
  } catch (const InputError& error) {
    why_no_data = fmt::format("the contents of '{}' cannot be made: {}", name, error.what());
  }
  declared.push_back(file_.table(name, std::move(members)));
  if (!is_local && !is_input) outputs_.push_back({name, type});
}

// Returns the buffer's `fill` or `file`. As in KTT, a random fill lies between 0 and the FillValue.
std::optional<Field> Arguments::contents_of(const Json& spec, const std::string& name, const Type& type) {
  const std::string fill = fill_type_of(spec);
  const Json& value = member(spec, "FillValue");
  if (fill == "constant") {
    const std::string text = file_.checked(value, fmt::format("the FillValue of '{}'", name), Sees::kSizes);
    return file_.scalar("fill", value.is_string() ? Json(text) : value);
  }
  if (fill != "random") return file_.scalar("file", data_file(spec, type));

  const Json bound = type.is_bool ? Json(2) : value;
  if (!bound.is_number() || bound == 0) return std::nullopt;
  return file_.table("fill", {file_.list("random", bound > 0 ? Json{0, bound} : Json{bound, 0})});
}

// Returns the name of a file among the problem's that has the contents. Throws InputError if there is none.
std::string Arguments::data_file(const Json& spec, const Type& type) {
  const std::string fill = fill_type_of(spec);
  if (fill == "constant") return formula_file(member(spec, "FillValue"), type);
  if (fill == "generator") return formula_file(member(spec, "DataSource"), type);
  if (fill == "binaryraw") return raw_file(member(spec, "DataSource"), type);
  throw InputError(
      fmt::format("the FillType {} is not read; save the data with tofile(), and name it with BinaryRaw",
                  dump(member(spec, "FillType"))));
}

std::string Arguments::formula_file(const Json& formula, const Type& type) {
  const std::string text = value_from(formula).macro();
  std::string path = fmt::format("generated-{}{}", ++formulas_, kFormulaEnding);
  ArrayFile{text, path, type.number, 1, Place{"its DataSource"}}.check();
  problem_.files.add(path, text);
  return path;
}

// The bytes travel as a .npy file in place of their own, so that bundles leave them out as other test data.
std::string Arguments::raw_file(const Json& path, const Type& type) {
  const std::string name = value_from(path).macro();
  std::string array = fmt::format("{}.{}.npy", name, traits_of(type.number).name);
  if (!problem_.overrides.reads_data || problem_.files.entries().contains(array)) return array;
  ProblemFiles elsewhere = problem_.files;
  const std::string& bytes = *elsewhere.get(name, Place{"its DataSource"}, kMaxProblemBytes).contents;
  problem_.files.add(array, npy_of(bytes, type.number));
  return array;
}

// A reference that cannot be made leaves its output unchecked, like one that has none.
void Arguments::add_references() {
  std::vector<Field> expected;
  std::vector<Field> tolerances;
  for (const Json& reference : member(file_.kernel(), "ReferenceArguments")) {
    const std::string target = text_member(reference, "TargetName");
    const auto output = std::ranges::find(outputs_, target, &Output::name);
    try {
      if (output == outputs_.end() || output->has_reference)
        throw InputError("that is no Vector that the kernel may write, or it has another reference");
      expected.push_back(file_.scalar(target, data_file(reference, output->type)));
      tolerances.push_back(tolerance_of(reference, target));
      output->has_reference = true;
    } catch (const InputError& error) {
      file_.warn("ReferenceArguments",
                 fmt::format("the reference for '{}' is not used: {}", target, error.what()));
    }
    file_.note_unused(reference, {"Name", "TargetName", "FillType", "FillValue", "DataSource",
                                  "ValidationMethod", "ValidationThreshold"});
  }
  if (expected.empty()) return;

  Json unchecked = Json::array();
  for (const Output& output : outputs_) {
    if (!output.has_reference) unchecked.push_back(output.name);
  }
  verification = {file_.table("expected", std::move(expected)),
                  file_.table("tolerance", std::move(tolerances)), file_.list("unchecked", unchecked)};
}

// Without a method or a threshold, the type's usual tolerance holds.
Field Arguments::tolerance_of(const Json& reference, const std::string& name) {
  constexpr double kThresholdOfKtt = 1e-4;
  const std::string method = word_in(reference, "ValidationMethod");
  const Json& given = member(reference, "ValidationThreshold");
  if (method.empty() && given.is_null()) return file_.table(name, {});
  const bool is_relative = method == "sidebysiderelativecomparison";
  if (!is_relative && !method.empty() && method != "sidebysidecomparison")
    file_.warn(reference["ValidationMethod"],
               fmt::format("the threshold of '{}' holds for each element, not for a sum", name));
  const Json threshold = given.is_null() ? Json(kThresholdOfKtt) : given;
  return file_.table(name, {file_.scalar(is_relative ? "rtol" : "atol", threshold),
                            file_.scalar(is_relative ? "atol" : "rtol", 0)});
}

}  // namespace tunefarm::t1
