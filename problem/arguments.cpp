#include "problem/arguments.h"

#include <fmt/format.h>

#include <bit>

#include "common/names.h"
#include "common/text.h"

namespace tunefarm {
namespace {

ElementType element_type(const Field& field) {
  const std::string name = lower_case(field.text());
  if (name == "float16") return ElementType::kHalf;
  if (const ElementTraits* traits = find_opencl_type(name)) return traits->type;
  return static_cast<ElementType>(field.choice("type", names_of(element_types())));
}

// Reads a buffer's initial contents from its `fill` or `file`. An input with neither gets a random fill.
void read_contents(const Field& table, const Vocabulary& names, Sees sees, Argument& buffer) {
  const Field* fill = table.find("fill");
  const Field* file = table.find("file");
  const bool is_input = buffer.is_input();
  buffer.is_kept = is_switched_on(table, "keep");
  if (fill != nullptr && file != nullptr) table.fail("give 'fill' or 'file', not both");
  if (!is_input && (file != nullptr || (fill != nullptr && buffer.access != Access::kScratch))) {
    table.fail(fmt::format(
        "'{}' has contents before the launch, so its access must be \"read\" or \"readwrite\"", buffer.name));
  }

  const std::string word = fill != nullptr && fill->is_text() ? lower_case(fill->text()) : "";
  if (file != nullptr) {
    buffer.fill = Fill::kFile;
    buffer.file = names.text_template(*file, Sees::kSizes);
  } else if (word == "random" || (fill == nullptr && is_input)) {
    const bool is_floating_point = traits_of(buffer.type).is_floating_point;
    buffer.fill = Fill::kRandom;
    buffer.has_default_range = true;
    buffer.low = Expression(Value(is_floating_point ? -1 : 0), table.place());
    buffer.high = Expression(Value(is_floating_point ? 1 : 100), table.place());
  } else if (word == "permutation") {
    buffer.fill = Fill::kPermutation;
  } else if (fill != nullptr && fill->is_table()) {
    fill->allow_only({"random", "step", "either_sign"});
    buffer.step = names.optional_expression(*fill, "step", sees);
    buffer.has_either_sign = is_switched_on(*fill, "either_sign");
    const std::span<const Field> bounds = fill->get("random").elements();
    if (bounds.size() != 2) fill->fail("'random' must be [low, high]");
    buffer.fill = Fill::kRandom;
    buffer.low = names.expression(bounds[0], sees);
    buffer.high = names.expression(bounds[1], sees);
  } else if (fill != nullptr) {
    if (is_identifier(word) && names.level_of(fill->text()) == Sees::kNothing) {
      fill->fail(unknown_name("fill", word, {"random", "permutation"}));
    }
    buffer.fill = Fill::kConstant;
    buffer.low = names.expression(*fill, sees);
  }
}

// Reads a scalar, or a vector that is passed by value and has the value in each of its lanes.
void read_scalar(const Field& table, const Field& value, const Vocabulary& names, Argument& scalar) {
  for (const Field& member : table.members()) {
    if (member.key() != "type" && member.key() != "value" && member.key() != "required" &&
        member.key() != "lanes")
      table.fail(
          "a scalar has only 'type' and 'value', and perhaps 'required' and 'lanes'; a buffer has no "
          "'value'");
  }
  scalar.is_required = is_switched_on(table, "required");
  scalar.low = names.expression(value, Sees::kParameters);
  if (const Field* lanes = table.find("lanes")) {
    scalar.count = names.expression(*lanes, Sees::kNothing);
    if (scalar.count.whole_number({}, 1) > kMaxLanes)
      lanes->fail(fmt::format("a vector has at most {} lanes", kMaxLanes));
  }
}

size_t earlier_argument(const Problem& problem, const Field& name) {
  if (std::ranges::count(problem.arguments, name.text(), &Argument::name) == 0) {
    name.fail(unknown_name("argument", name.text(), names_of(problem.arguments)) +
              " (only those above it can be its parts)");
  }
  return argument_index(problem, name.text(), name);
}

// Reads a struct, and lays out its members with C's rules for alignment and padding.
void read_struct(const Field& table, const Problem& problem, Argument& result) {
  constexpr size_t kMaxBytes = 32 << 10;
  constexpr size_t kMaxDepth = 16;
  table.allow_only({"struct", "align"});
  const auto aligned = [](size_t offset, size_t alignment) {
    return (offset + alignment - 1) / alignment * alignment;
  };

  size_t end = 0;
  for (const Field& name : table.elements_of("struct")) {
    const size_t index = earlier_argument(problem, name);
    const Argument& member = problem.arguments[index];
    if (member.access == Access::kLocal || member.map || member.lanes() > 1)
      name.fail("a struct's members are scalars of one lane, buffers and other structs");
    size_t bytes = member.is_buffer() ? sizeof(void*) : traits_of(member.type).bytes;
    size_t alignment = bytes;
    if (member.access == Access::kStruct) {
      bytes = static_cast<size_t>(member.count.whole_number({}, 0));
      alignment = member.alignment;
      result.depth = std::max(result.depth, member.depth + 1);
    }
    result.parts.push_back({index, aligned(end, alignment)});
    result.alignment = std::max(result.alignment, alignment);
    end = result.parts.back().offset + bytes;
    if (end > kMaxBytes || result.depth == kMaxDepth) {
      name.fail(
          fmt::format("the struct passes the limit of {} KiB, or of {} levels", kMaxBytes >> 10, kMaxDepth));
    }
  }
  if (result.parts.empty()) table.fail("a struct needs a member");

  if (const Field* field = table.find("align")) {
    const auto wanted =
        static_cast<size_t>(Vocabulary().expression(*field, Sees::kNothing).whole_number({}, 1));
    if (!std::has_single_bit(wanted) || wanted > kMaxBytes)
      field->fail("'align' must be a power of two, such as 16");
    result.alignment = std::max(result.alignment, wanted);
  }

  result.access = Access::kStruct;
  result.count = Expression(Value(static_cast<int64_t>(aligned(end, result.alignment))), table.place());
}

// Reads a tensor map, and checks that its shape, strides and box agree in their number of dimensions.
void read_tensor_map(const Field& table, const Vocabulary& names, const Problem& problem, Argument& result) {
  constexpr int64_t kBytes = 128;
  constexpr size_t kMaxDimensions = 5;
  table.allow_only({"tensor_map", "shape", "strides", "box", "swizzle", "l2_promotion", "offset", "when"});
  const Field& buffer = table.get("tensor_map");
  result.parts = {{earlier_argument(problem, buffer)}};
  if (!problem.arguments[result.parts[0].argument].is_buffer())
    buffer.fail(fmt::format("'{}' is no buffer", buffer.text()));

  const auto bytes = [&](const std::string& key) {
    return names.optional_expression(table, key, Sees::kParameters)
        .value_or(Expression(Value(0), table.place()));
  };
  const Argument::TensorMap& map = result.map.emplace(Argument::TensorMap{
      names.expressions(table, "shape", Sees::kParameters),
      names.expressions(table, "strides", Sees::kParameters),
      names.expressions(table, "box", Sees::kParameters), bytes("swizzle"), bytes("l2_promotion"),
      names.optional_expression(table, "offset", Sees::kParameters),
      names.optional_expression(table, "when", Sees::kParameters)});

  if (map.shape.empty() || map.shape.size() > kMaxDimensions)
    table.get("shape").fail(fmt::format("a tensor map has 1 to {} dimensions", kMaxDimensions));
  if (map.box.size() != map.shape.size())
    table.get("box").fail(
        fmt::format("'shape' has {} dimension(s), but 'box' has {}", map.shape.size(), map.box.size()));
  if (!map.strides.empty() && map.strides.size() + 1 != map.shape.size())
    table.get("strides").fail("'strides' has the bytes of each dimension but the first");

  result.access = Access::kTensorMap;
  result.count = Expression(Value(kBytes), table.place());
}

}  // namespace

Argument read_argument(const Field& table, const Vocabulary& names, const Problem& problem) {
  Argument result{table.key(), table.place(), ElementType::kUint8};
  if (table.find("struct") != nullptr) {
    require_capability(problem, Capability::kCompositeArguments, table, "a struct");
    read_struct(table, problem, result);
    return result;
  }
  if (table.find("tensor_map") != nullptr) {
    require_capability(problem, Capability::kCompositeArguments, table, "a tensor map");
    read_tensor_map(table, names, problem, result);
    return result;
  }

  table.allow_only({"type", "value", "count", "access", "fill", "file", "keep", "required", "lanes", "struct",
                    "tensor_map"});
  result.type = element_type(table.get("type"));
  if (result.type >= ElementType::kFloat8E4m3)
    require_capability(problem, Capability::kFloat8, table.get("type"), "an 8-bit real");

  if (const Field* value = table.find("value")) {
    read_scalar(table, *value, names, result);
    return result;
  }

  if (table.find("count") == nullptr)
    table.fail(fmt::format("'{}' needs a 'value' (a scalar) or a 'count' (a buffer)", table.key()));
  if (const Field* lanes = table.find("lanes"))
    lanes->fail("'lanes' is for scalars; a buffer's 'count' counts all lanes");
  if (const Field* required = table.find("required"))
    required->fail("'required' is for scalars; an application gives every buffer");
  result.access = static_cast<Access>(
      1 + table.get("access").choice("access", {"read", "write", "readwrite", "scratch", "local"}));
  const Sees sees = result.is_shared() ? Sees::kSizes : Sees::kParameters;
  result.count = names.expression(table.get("count"), sees);
  read_contents(table, names, sees, result);
  return result;
}

bool is_switched_on(const Field& table, const std::string& key) {
  const Field* field = table.find(key);
  if (field != nullptr && field->scalar().kind() != Value::Kind::kBoolean) field->wrong_type("true or false");
  return field != nullptr && field->scalar().truth();
}

size_t argument_index(const Problem& problem, const std::string& name, const Field& named_in) {
  const auto found = std::ranges::find(problem.arguments, name, &Argument::name);
  if (found == problem.arguments.end())
    named_in.fail(unknown_name("argument", name, names_of(problem.arguments)));
  return static_cast<size_t>(found - problem.arguments.begin());
}

void require_capability(const Problem& problem, Capability capability, const Field& field,
                        const std::string& what) {
  if (backend_has(problem.backend(), capability)) return;
  const BackendTraits& able = backend_with(capability);
  field.fail(fmt::format("{} is only for {} kernels, whose source ends in {}", what, able.title,
                         able.source_ending));
}

}  // namespace tunefarm
