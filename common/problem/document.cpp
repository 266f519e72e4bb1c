#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "common/descriptor.h"

#include "common/problem/document.h"
#include "common/problem/npy.h"
#include "common/problem/options.h"

#include "common/text.h"

namespace tunefarm {
namespace {

constexpr size_t kMostEntries = 1'000;  // constraints, arguments, launches, defines, starts

// Which names an expression may use; each level includes those before it.
enum class Sees : uint8_t { kNothing, kSizes, kDevice, kParameters };

template <class Items>
std::vector<std::string> names_of(const Items& items) {
  std::vector<std::string> names;
  names.reserve(items.size());
  for (const auto& item : items) names.emplace_back(item.name);
  return names;
}

std::span<const Field> at_most(std::span<const Field> fields, size_t most, const char* what) {
  if (fields.size() > most) fields[most].fail(fmt::format("more than the limit of {} {}", most, what));
  return fields;
}

// With "{}" for each expression of a template. What these give is checked when a variant is planned.
std::string without_expressions(std::string_view text) {
  std::string rest;
  bool inside = false;
  for (const char c : text) {
    if (c == '}') inside = false;
    if (!inside) rest += c;
    if (c == '{') inside = true;
  }
  return rest;
}

// Turns the TOML document into a Problem, and finds every mistake that shows without a device.
class Loader {
 public:
  explicit Loader(Problem& problem) : problem_(problem) {
    for (const auto& entry : Descriptor().scope()) visible_[entry.first] = Sees::kDevice;
  }

  void load(const Field& root) {
    root.allow_only({"name", "source", "include_dirs", "options", "constraints", "flops", "bytes", "sizes",
                     "parameters", "multiples", "defines", "default", "start", "arguments", "launch",
                     "verify"});
    read_name(root);
    read_sizes(root);
    read_space(root);
    if (problem_.why_no_source.empty()) read_kernel(root);
    problem_.flops = optional_expression(root, "flops", Sees::kSizes);
    problem_.bytes = optional_expression(root, "bytes", Sees::kSizes);
    if (problem_.overrides.reads_data) read_data_files();
  }

 private:
  void read_kernel(const Field& root) {
    read_program(root);
    for (const Field& field : at_most(root.get("arguments").members(), kMostEntries, "arguments")) {
      problem_.arguments.push_back(argument(field));
    }
    for (const Field& field : at_most(root.get("launch").elements(), kMostEntries, "launches")) {
      problem_.launches.push_back(launch(field, {}));
    }
    if (problem_.launches.empty()) root.get("launch").fail("a problem needs at least one launch");
    if (const Field* verify = root.find("verify")) read_verification(*verify);
  }

  void check_names(const Expression& expression, const std::string& key, Sees sees) const {
    for (const std::string& name : expression.names()) {
      const auto found = visible_.find(name);
      if (found == visible_.end()) {
        std::vector<std::string> known;
        for (const auto& entry : visible_) known.push_back(entry.first);
        expression.fail(unknown_name("name", name, known), {});
      }
      if (found->second > sees) {
        const char* allowed = sees == Sees::kDevice ? "sizes and the device" : "sizes";
        expression.fail(fmt::format("'{}' cannot depend on {}, only on {}", key, name,
                                    sees == Sees::kNothing ? "numbers" : allowed),
                        {});
      }
    }
  }

  [[nodiscard]] Expression expression(const Field& field, Sees sees) const {
    if (field.is_table() || field.is_array()) field.wrong_type("a number or an expression in quotes");
    Expression parsed =
        field.is_text() ? Expression(field.text(), field.place()) : Expression(field.scalar(), field.place());
    check_names(parsed, field.key(), sees);
    return parsed;
  }

  [[nodiscard]] std::optional<Expression> optional_expression(const Field& table, const std::string& key,
                                                              Sees sees) const {
    const Field* field = table.find(key);
    return field != nullptr ? std::optional(expression(*field, sees)) : std::nullopt;
  }

  [[nodiscard]] TextTemplate text_template(const Field& field, Sees sees) const {
    TextTemplate parsed(field.text(), field.place());
    for (const Expression& part : parsed.parts()) check_names(part, field.key(), sees);
    return parsed;
  }

  void check_new_name(const Field& field) const {
    if (!is_identifier(field.key())) {
      field.fail(fmt::format("'{}' is not a name: use letters, digits and '_'", field.key()));
    }
    if (visible_.contains(field.key())) {
      field.fail(fmt::format("'{}' already names a size or a parameter", field.key()));
    }
  }

  void read_name(const Field& root) {
    const Field* field = root.find("name");
    problem_.name =
        field != nullptr ? field->text() : std::filesystem::path(problem_.files.main()).stem().string();
    constexpr size_t kLongestName = 200;
    if (problem_.name.empty() || problem_.name.size() > kLongestName ||
        std::ranges::any_of(problem_.name, [](unsigned char c) { return c < ' '; })) {
      (field != nullptr ? *field : root)
          .fail(fmt::format("'name' must be 1 to {} printable characters", kLongestName));
    }
  }

  // A table of sizes stands for every combination of its values.
  [[nodiscard]] std::vector<Sizes> size_grid(const Field& table) const {
    std::vector<Sizes> grid(1);
    for (const Field& member : at_most(table.members(), kMostParameters, "names of sizes")) {
      if (member.elements().empty()) member.fail(fmt::format("size '{}' has no value", member.key()));
      if (grid.size() * member.elements().size() > kMostSizes) {
        member.fail(fmt::format("more than the limit of {} sizes", kMostSizes));
      }
      std::vector<Sizes> wider;
      for (const Sizes& partial : grid) {
        for (const Field& element : member.elements()) {
          wider.emplace_back(partial)[member.key()] = expression(element, Sees::kNothing).whole_number({}, 0);
        }
      }
      grid = std::move(wider);
    }
    return grid;
  }

  [[nodiscard]] std::vector<Sizes> size_changes(std::span<const Field> tables) const {
    std::vector<Sizes> all;
    for (const Field& table : tables) {
      for (const Sizes& changes : size_grid(table)) {
        with_changes(problem_.main_size, changes, table.place());
        all.push_back(changes);
      }
      if (all.size() > kMostSizes) table.fail(fmt::format("more than the limit of {} sizes", kMostSizes));
    }
    return all;
  }

  void read_sizes(const Field& root) {
    const std::span<const Field> tables = root.elements_of("sizes");
    if (!tables.empty()) {
      problem_.main_size = size_grid(tables[0])[0];
      for (const Field& member : tables[0].members()) {
        check_new_name(member);
        visible_[member.key()] = Sees::kSizes;
      }
    }
    const std::vector<Sizes> declared = size_changes(tables);
    for (const Sizes& changes : problem_.overrides.sizes.empty() ? declared : problem_.overrides.sizes) {
      Sizes sizes = with_changes(problem_.main_size, changes, Place{"--size"});
      if (std::ranges::find(problem_.sizes, sizes) == problem_.sizes.end()) {
        problem_.sizes.push_back(std::move(sizes));
      }
    }
    if (problem_.sizes.empty()) problem_.sizes.emplace_back();
  }

  [[nodiscard]] Expression parameter_values(const Field& field) const {
    if (field.is_text()) return expression(field, Sees::kDevice);
    if (field.is_table()) field.wrong_type("a list of values, or an expression in quotes that gives one");
    Value::List values;
    for (const Field& element : field.elements()) values.push_back(element.scalar());
    return {Value(std::move(values)), field.place()};
  }

  [[nodiscard]] Preset preset(const Field& table, bool conditional) const {
    Preset result{table.place(), {}, {}};
    for (const Field& member : table.members()) {
      const auto found = visible_.find(member.key());
      if (conditional && member.key() == "when") {
        result.when = expression(member, Sees::kDevice);
      } else if (found == visible_.end() || found->second != Sees::kParameters) {
        member.fail(unknown_name("parameter", member.key(), names_of(problem_.parameters)));
      } else {
        result.values.push_back({member.key(), Expression(member.scalar(), member.place())});
      }
    }
    return result;
  }

  void read_multiple(const Field& field) {
    with_changes(problem_.main_size, {{field.key(), 0}}, field.place());
    const Expression multiple = expression(field, Sees::kParameters);
    for (const std::string& name : multiple.names()) {
      if (problem_.main_size.contains(name))
        multiple.fail("a multiple cannot depend on a size; use a constraint", {});
    }
    problem_.multiples.push_back({field.key(), multiple});
    problem_.constraints.emplace_back(fmt::format("{} % ({}) == 0", field.key(), multiple.text()),
                                      field.place());
  }

  void read_space(const Field& root) {
    for (const Field& field : at_most(root.members_of("parameters"), kMostParameters, "parameters")) {
      check_new_name(field);
      problem_.parameters.push_back({field.key(), parameter_values(field)});
      visible_[field.key()] = Sees::kParameters;
    }
    for (const Field& field : at_most(root.elements_of("constraints"), kMostEntries, "constraints")) {
      if (!field.is_text()) field.wrong_type("expressions in quotes");
      problem_.constraints.push_back(expression(field, Sees::kParameters));
    }
    for (const Field& field : root.members_of("multiples")) read_multiple(field);
    if (const Field* table = root.find("default")) problem_.default_config = preset(*table, false);
    for (const Field& table : at_most(root.elements_of("start"), kMostEntries, "starts")) {
      problem_.starts.push_back(preset(table, true));
    }
  }

  void read_program(const Field& root) {
    for (const Field& field : root.elements_of("include_dirs")) include_dirs_.push_back(field.text());
    const Field& source = root.get("source");
    problem_.backend = lower_case(source.text()).ends_with(".cu") ? "cuda" : "opencl";
    problem_.source = read_source(problem_.files, source.text(), include_dirs_, source.place());
    OptionCheck check;
    for (const Field& field : root.elements_of("options")) {
      problem_.options.push_back(text_template(field, Sees::kParameters));
      check.add(without_expressions(field.text()), field.place());
    }
    for (const Field& field : at_most(root.members_of("defines"), kMostEntries, "defines")) {
      if (!problem_.main_size.contains(field.key()) || !is_identifier(field.key())) check_new_name(field);
      problem_.defines.push_back({field.key(), expression(field, Sees::kParameters)});
    }
  }

  static ElementType element_type(const Field& field) {
    const std::string name = lower_case(field.text());
    if (name == "float16") return ElementType::kHalf;
    for (const ElementTraits& traits : element_types()) {
      if (!name.empty() && name == traits.opencl_name) return traits.type;
    }
    return static_cast<ElementType>(field.choice("type", names_of(element_types())));
  }

  [[nodiscard]] Argument argument(const Field& table) const {
    table.allow_only({"type", "value", "count", "access", "fill", "file"});
    Argument result;
    result.name = table.key();
    result.place = table.place();
    result.type = element_type(table.get("type"));
    if (const Field* value = table.find("value")) {
      if (table.members().size() > 2) {
        table.fail("a scalar has only 'type' and 'value'; a buffer has no 'value'");
      }
      result.low = expression(*value, Sees::kParameters);
      return result;
    }
    if (table.find("count") == nullptr) {
      table.fail(fmt::format("'{}' needs a 'value' (a scalar) or a 'count' (a buffer)", table.key()));
    }
    result.access = static_cast<Access>(
        1 + table.get("access").choice("access", {"read", "write", "readwrite", "scratch", "local"}));
    const Sees sees = result.is_shared() ? Sees::kSizes : Sees::kParameters;
    result.count = expression(table.get("count"), sees);
    read_contents(table, sees, result);
    return result;
  }

  void read_contents(const Field& table, Sees sees, Argument& buffer) const {
    const Field* fill = table.find("fill");
    const Field* file = table.find("file");
    const bool is_input = buffer.access == Access::kRead || buffer.access == Access::kReadWrite;
    if (fill != nullptr && file != nullptr) table.fail("give 'fill' or 'file', not both");
    if (!is_input && (file != nullptr || (fill != nullptr && buffer.access != Access::kScratch))) {
      table.fail(
          fmt::format("'{}' has contents before the launch, so its access must be \"read\" or \"readwrite\"",
                      buffer.name));
    }
    const std::string word = fill != nullptr && fill->is_text() ? lower_case(fill->text()) : "";
    if (file != nullptr) {
      buffer.fill = Fill::kFile;
      buffer.file = text_template(*file, Sees::kSizes);
    } else if (word == "random" || (fill == nullptr && is_input)) {
      const bool is_real = traits_of(buffer.type).is_real;
      buffer.fill = Fill::kRandom;
      buffer.low = Expression(Value(is_real ? -1 : 0), table.place());
      buffer.high = Expression(Value(is_real ? 1 : 100), table.place());
    } else if (word == "permutation") {
      buffer.fill = Fill::kPermutation;
    } else if (fill != nullptr && fill->is_table()) {
      fill->allow_only({"random"});
      const std::span<const Field> bounds = fill->get("random").elements();
      if (bounds.size() != 2) fill->fail("'random' must be [low, high]");
      buffer.fill = Fill::kRandom;
      buffer.low = expression(bounds[0], sees);
      buffer.high = expression(bounds[1], sees);
    } else if (fill != nullptr) {
      if (is_identifier(word) && !visible_.contains(fill->text())) {
        fill->fail(unknown_name("fill", word, {"random", "permutation"}));
      }
      buffer.fill = Fill::kConstant;
      buffer.low = expression(*fill, sees);
    }
  }

  [[nodiscard]] size_t argument_index(const std::string& name, const Field& named_in) const {
    const auto found = std::ranges::find(problem_.arguments, name, &Argument::name);
    if (found == problem_.arguments.end()) {
      named_in.fail(unknown_name("argument", name, names_of(problem_.arguments)));
    }
    return static_cast<size_t>(found - problem_.arguments.begin());
  }

  [[nodiscard]] Launch launch(const Field& table, std::vector<std::string> keys) const {
    keys.insert(keys.end(), {"kernel", "arguments", "local", "groups", "global", "when"});
    table.allow_only(keys);
    Launch result;
    result.kernel = table.get("kernel").text();
    result.place = table.get("arguments").place();
    for (const Field& name : table.elements_of("arguments")) {
      result.arguments.push_back(argument_index(name.text(), name));
    }
    result.extent_in_groups = table.find("groups") != nullptr;
    if (result.extent_in_groups == (table.find("global") != nullptr)) {
      table.fail("a launch needs either 'groups' (work-groups) or 'global' (work-items)");
    }
    const Field& extent = table.get(result.extent_in_groups ? "groups" : "global");
    for (const Field& field : extent.elements()) {
      result.extent.push_back(expression(field, Sees::kParameters));
    }
    for (const Field& field : table.elements_of("local")) {
      result.local.push_back(expression(field, Sees::kParameters));
    }
    if (result.extent.empty() || result.extent.size() > 3) extent.fail("a launch has 1 to 3 dimensions");
    if (result.local.size() != result.extent.size() && (result.extent_in_groups || !result.local.empty())) {
      extent.fail(fmt::format("'{}' has {} dimension(s), but 'local' has {}", extent.key(),
                              result.extent.size(), result.local.size()));
    }
    result.when = optional_expression(table, "when", Sees::kParameters);
    return result;
  }

  Argument& output(const Field& member) {
    Argument& found = problem_.arguments[argument_index(member.key(), member)];
    if (!found.is_output()) {
      member.fail(fmt::format("'{}' is not a \"write\" or \"readwrite\" buffer", found.name));
    }
    return found;
  }

  void read_tolerance(const Field& table, Argument& buffer) const {
    if (auto rtol = optional_expression(table, "rtol", Sees::kSizes)) buffer.rtol = std::move(rtol);
    if (auto atol = optional_expression(table, "atol", Sees::kSizes)) buffer.atol = std::move(atol);
  }

  void read_reference(const Field& verify) {
    problem_.reference_source = problem_.source;
    const Field* source = nullptr;
    for (const Field& table : at_most(verify.elements_of("reference"), kMostEntries, "launches")) {
      problem_.reference_launches.push_back(launch(table, {"source"}));
      const Field* named = table.find("source");
      if (named == nullptr) continue;
      if (source != nullptr && source->text() != named->text()) named->fail("a reference has one source");
      source = named;
    }
    if (source != nullptr) {
      problem_.reference_source = read_source(problem_.files, source->text(), include_dirs_, source->place());
    }
  }

  void read_verification(const Field& verify) {
    verify.allow_only({"rtol", "atol", "sizes", "reference", "expected", "tolerance"});
    problem_.verify_sizes = size_changes(verify.elements_of("sizes"));
    read_reference(verify);
    for (Argument& buffer : problem_.arguments) {
      if (traits_of(buffer.type).is_real) read_tolerance(verify, buffer);
    }
    for (const Field& member : verify.members_of("tolerance")) {
      member.allow_only({"rtol", "atol"});
      read_tolerance(member, output(member));
    }
    for (const Field& member : verify.members_of("expected")) {
      output(member).expected_file = text_template(member, Sees::kSizes);
    }
    problem_.verified = problem_.overrides.verify &&
                        !(problem_.reference_launches.empty() && verify.members_of("expected").empty());
    if (problem_.verified) check_outputs_are_covered(verify);
  }

  void check_outputs_are_covered(const Field& verify) const {
    if (std::ranges::none_of(problem_.arguments, &Argument::is_output)) {
      verify.fail("nothing can be verified: no buffer has the access \"write\" or \"readwrite\"");
    }
    std::set<size_t> computed;
    for (const Launch& step : problem_.reference_launches) {
      computed.insert(step.arguments.begin(), step.arguments.end());
    }
    for (size_t i = 0; i < problem_.arguments.size(); ++i) {
      const Argument& buffer = problem_.arguments[i];
      if (buffer.is_output() && !buffer.expected_file && !computed.contains(i)) {
        throw InputError(buffer.place,
                         fmt::format("nothing says what the output '{}' should hold: pass it to the "
                                     "reference, list it in [verify.expected], or make it \"scratch\"",
                                     buffer.name));
      }
    }
  }

  void read_data_files() {
    const auto read = [&](const TextTemplate& file, const Argument& buffer, const Scope& scope) {
      const std::string path = file.expand(scope);
      read_npy(*problem_.files.get(path, file.place(), kMostProblemBytes).contents, path, buffer.type,
               static_cast<size_t>(buffer.count.whole_number(scope, 0)), file.place());
    };
    for (const Argument& buffer : problem_.arguments) {
      if (!buffer.file && !buffer.expected_file) continue;
      for (const Sizes& tuned : problem_.sizes) {
        for (const Sizes& sizes : problem_.sizes_to_check(tuned)) {
          if (buffer.file) read(*buffer.file, buffer, scope_of(sizes));
          if (buffer.expected_file && problem_.verified) read(*buffer.expected_file, buffer, scope_of(sizes));
        }
      }
    }
  }

  Problem& problem_;
  std::map<std::string, Sees> visible_;
  std::vector<std::string> include_dirs_;
};

}  // namespace

void read_document(const Field& root, Problem& problem) { Loader(problem).load(root); }

}  // namespace tunefarm
