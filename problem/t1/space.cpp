#include "problem/t1/space.h"

#include <fmt/format.h>

#include "problem/recording/formats.h"

namespace tunefarm::t1 {
namespace {

// Returns what the JSON stands for. T1 writes values as Python's text; other text stands for itself.
Value literal_from(const Json& given) {
  try {
    if (given.is_string()) {
      const Expression literal(given.get<std::string>(), Place());
      if (literal.names().empty()) return literal.evaluate(Scope());
    }
  } catch (const InputError&) {
    return value_from(given);
  }
  if (!given.is_array()) return value_from(given);
  Value::List values;
  for (const Json& value : given) values.push_back(value_from(value));
  return Value(std::move(values));
}

// Returns the parameter's default, which may be a value, its text, or a list of one. Warns of one that is
// not among its values.
std::optional<Value> default_of(const Json& parameter, File& file) {
  const Json& given = member(parameter, "Default");
  if (given.empty()) return std::nullopt;
  const Json& first = given.is_array() ? given[0] : given;
  Value preset = literal_from(first);
  if (preset.is_list() && !preset.list().empty()) preset = Value(preset.list()[0]);

  const Value values = literal_from(parameter["Values"]);
  if (!values.is_list()) return preset.is_list() ? std::nullopt : std::optional(preset);
  for (const Value& candidate : {value_from(first), preset}) {
    if (std::ranges::count(values.list(), candidate) > 0) return candidate;
  }
  file.warn(parameter["Name"],
            fmt::format("the Default of {}, {:.60}, is not among its Values, and is ignored",
                        text_member(parameter, "Name"), dump(given)));
  return std::nullopt;
}

// A condition's "Parameters" may be incomplete; its expression says what it depends on.
Field conditions_in(File& file) {
  std::vector<Field> constraints;
  for (const Json& condition : member(file.root()["ConfigurationSpace"], "Conditions")) {
    const Json& expression = member(condition, "Expression");
    if (!expression.is_string())
      throw InputError(file.place_of("Conditions"), R"(a condition needs an "Expression" in quotes)");
    constraints.push_back(
        Field::of_scalar("constraints", file.place_of(expression), Value(file.translated(expression))));
    file.note_unused(condition, {"Expression", "Parameters"});
  }
  return Field::of_elements("constraints", file.place_of({}), std::move(constraints));
}

}  // namespace

std::vector<Field> space_fields(File& file) {
  std::vector<Field> parameters;
  std::vector<Field> defaults;
  for (const Json& parameter : file.parameters()) {
    const std::string name = text_member(parameter, "Name");
    const Json& values = member(parameter, "Values");
    const Place place = file.place_of(name);
    if (name.empty() || values.is_null())
      throw InputError(place, R"(a parameter needs a "Name" and "Values")");
    parameters.push_back(values.is_array() ? file.list(name, values)
                                           : Field::of_scalar(name, place, value_from(values)));
    if (const std::optional<Value> preset = default_of(parameter, file))
      defaults.push_back(Field::of_scalar(name, place, *preset));
    file.note_unused(parameter, {"Name", "Type", "Values", "Default"});
  }
  file.note_unused(file.root()["ConfigurationSpace"], {"TuningParameters", "Conditions"});

  std::vector<Field> sizes;
  for (const auto& [name, size] : formats::sizes_from_extent(member(file.kernel(), "ProblemSize")))
    sizes.push_back(file.scalar(name, size));

  std::vector<Field> members{file.table("parameters", std::move(parameters)),
                             file.table("default", std::move(defaults)), conditions_in(file),
                             file.table("sizes", std::move(sizes))};
  std::string name = text_member(file.kernel(), "KernelName");
  if (name.empty()) name = text_member(member(file.root(), "General"), "BenchmarkName");
  if (!name.empty()) members.push_back(file.scalar("name", name));
  return members;
}

}  // namespace tunefarm::t1
