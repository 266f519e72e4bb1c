#include "problem/document.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "common/backend_traits.h"
#include "common/names.h"
#include "common/text.h"
#include "problem/arguments.h"
#include "problem/array_file.h"
#include "problem/callbacks.h"
#include "problem/launches.h"
#include "problem/options.h"

namespace tunefarm {
namespace {

// Returns a template's text with "{}" in place of each expression. What the expressions give is checked when
// a variant is planned.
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
  explicit Loader(Problem& problem) : problem_(problem) {}

  void load(const Field& root) {
    root.allow_only({"name",      "source",  "language",  "include_dirs", "options",   "constraints",
                     "flops",     "bytes",   "sizes",     "parameters",   "multiples", "defines",
                     "default",   "start",   "arguments", "launch",       "verify",    "measure",
                     "callbacks", "command", "tensors"});
    read_name(root);
    read_sizes(root);
    read_space(root);
    if (const Field* table = root.find("command")) {
      read_command_problem(root, *table);
    } else if (const Field* tensors = root.find("tensors")) {
      read_tensor_problem(root, *tensors);
    } else if (problem_.kernel() != nullptr) {
      read_kernel(root);
    }
    problem_.flops = names_.optional_expression(root, "flops", Sees::kSizes);
    problem_.bytes = names_.optional_expression(root, "bytes", Sees::kSizes);
    if (problem_.overrides.reads_data) read_data_files();
  }

 private:
  KernelSpec& kernel() { return std::get<KernelSpec>(problem_.kind); }

  void read_kernel(const Field& root) {
    read_program(root);
    for (const Field& field : at_most(root.get("arguments").members(), kMaxEntries, "arguments")) {
      problem_.arguments.push_back(read_argument(field, names_, problem_));
    }
    for (const Field& field : at_most(root.get("launch").elements(), kMaxEntries, "launches")) {
      kernel().launches.push_back(read_launch(field, LaunchOf::kVariant, names_, problem_));
    }
    if (kernel().launches.empty()) root.get("launch").fail("a problem needs at least one launch");
    if (const Field* table = root.find("measure")) read_measuring(*table, problem_);
    if (const Field* table = root.find("callbacks")) read_callbacks(*table, problem_);
    if (const Field* verify = root.find("verify")) read_verification(*verify);
    if (problem_.callbacks() != nullptr && problem_.callbacks()->verifies)
      problem_.verified = problem_.overrides.verify;
  }

  void read_command_problem(const Field& root, const Field& table) {
    for (const char* key :
         {"source", "language", "include_dirs", "options", "defines", "launch", "measure", "callbacks"}) {
      if (const Field* field = root.find(key))
        field->fail(fmt::format("'{}' is for kernels, and this problem has a [command]", key));
    }
    read_commands(table, names_, problem_);
    for (const Field& field : at_most(root.members_of("arguments"), kMaxEntries, "arguments"))
      problem_.arguments.push_back(read_argument(field, names_, problem_));
    check_arguments_of_commands(problem_);
    if (const Field* verify = root.find("verify")) read_verification(*verify);
  }

  void read_tensor_problem(const Field& root, const Field& table) {
    root.allow_only({"name", "constraints", "flops", "bytes", "sizes", "parameters", "default", "start",
                     "verify", "tensors"});
    read_tensor_program(table, problem_);
    if (const Field* verify = root.find("verify")) {
      verify->allow_only({"sizes"});
      problem_.verify_sizes = size_changes(verify->elements_of("sizes"));
    }
  }

  void read_name(const Field& root) {
    const Field* field = root.find("name");
    problem_.name =
        field != nullptr ? field->text() : std::filesystem::path(problem_.files.main()).stem().string();
    if (problem_.name.empty() || problem_.name.size() > kLongestProblemName ||
        std::ranges::any_of(problem_.name, [](unsigned char c) { return c < ' '; })) {
      (field != nullptr ? *field : root)
          .fail(fmt::format("'name' must be 1 to {} printable characters", kLongestProblemName));
    }
  }

  // Expands a table of sizes into every combination of its values: the Cartesian product.
  [[nodiscard]] std::vector<Sizes> size_grid(const Field& table) const {
    std::vector<Sizes> grid(1);
    for (const Field& member : at_most(table.members(), kMaxParameters, "names of sizes")) {
      if (member.elements().empty()) member.fail(fmt::format("size '{}' has no value", member.key()));
      if (grid.size() * member.elements().size() > kMaxSizes) {
        member.fail(fmt::format("more than the limit of {} sizes", kMaxSizes));
      }
      std::vector<Sizes> wider;
      for (const Sizes& partial : grid) {
        for (const Field& element : member.elements()) {
          wider.emplace_back(partial)[member.key()] =
              names_.expression(element, Sees::kNothing).whole_number({}, 0);
        }
      }
      grid = std::move(wider);
    }
    return grid;
  }

  // Expands the tables, and checks that they name only sizes that the problem has.
  [[nodiscard]] std::vector<Sizes> size_changes(std::span<const Field> tables) const {
    std::vector<Sizes> all;
    for (const Field& table : tables) {
      for (const Sizes& changes : size_grid(table)) {
        with_changes(problem_.main_size, changes, table.place());
        all.push_back(changes);
      }
      if (all.size() > kMaxSizes) table.fail(fmt::format("more than the limit of {} sizes", kMaxSizes));
    }
    return all;
  }

  // Reads the sizes to tune at. The first is the main size, and declares the names. Sizes from the command
  // line replace those of the file.
  void read_sizes(const Field& root) {
    const std::span<const Field> tables = root.elements_of("sizes");
    if (!tables.empty()) {
      problem_.main_size = size_grid(tables[0])[0];
      for (const Field& member : tables[0].members()) {
        names_.check_new_name(member);
        names_.add(member.key(), Sees::kSizes);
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
    if (field.is_text()) return names_.expression(field, Sees::kDevice);
    if (field.is_table()) field.wrong_type("a list of values, or an expression in quotes that gives one");
    Value::List values;
    for (const Field& element : field.elements()) values.push_back(element.scalar());
    return {Value(std::move(values)), field.place()};
  }

  [[nodiscard]] Preset preset(const Field& table, bool conditional) const {
    Preset result{table.place(), {}, {}};
    for (const Field& member : table.members()) {
      if (conditional && member.key() == "when") {
        result.when = names_.expression(member, Sees::kDevice);
      } else if (names_.level_of(member.key()) != Sees::kParameters) {
        member.fail(unknown_name("parameter", member.key(), names_of(problem_.parameters)));
      } else {
        result.values.push_back({member.key(), Expression(member.scalar(), member.place())});
      }
    }
    return result;
  }

  // Reads one entry of [multiples], and adds the constraint that the size is divisible by it.
  void read_multiple(const Field& field) {
    with_changes(problem_.main_size, {{field.key(), 0}}, field.place());
    const Expression multiple = names_.expression(field, Sees::kParameters);
    for (const std::string& name : multiple.names()) {
      if (problem_.main_size.contains(name))
        multiple.fail("a multiple cannot depend on a size; use a constraint", {});
    }
    problem_.multiples.push_back({field.key(), multiple});
    problem_.constraints.emplace_back(fmt::format("{} % ({}) == 0", field.key(), multiple.text()),
                                      field.place());
  }

  void read_space(const Field& root) {
    for (const Field& field : at_most(root.members_of("parameters"), kMaxParameters, "parameters")) {
      names_.check_new_name(field);
      problem_.parameters.push_back({field.key(), parameter_values(field)});
      names_.add(field.key(), Sees::kParameters);
    }
    for (const Field& field : at_most(root.elements_of("constraints"), kMaxEntries, "constraints")) {
      if (!field.is_text()) field.wrong_type("expressions in quotes");
      problem_.constraints.push_back(names_.expression(field, Sees::kParameters));
    }
    for (const Field& field : root.members_of("multiples")) read_multiple(field);
    if (const Field* table = root.find("default")) problem_.default_config = preset(*table, false);
    for (const Field& table : at_most(root.elements_of("start"), kMaxEntries, "starts")) {
      problem_.starts.push_back(preset(table, true));
    }
  }

  void read_program(const Field& root) {
    for (const Field& field : root.elements_of("include_dirs")) include_dirs_.push_back(field.text());
    const Field& source = root.get("source");
    kernel().backend = backend_of_source(source.text()).name;
    if (const Field* language = root.find("language"))
      kernel().backend = kernel_languages()[language->choice("language", kernel_languages())];
    kernel().source = read_source(problem_.files, source.text(), include_dirs_, source.place());
    problem_.source_hash = SourceHash(kernel().source.hash);
    OptionCheck check;
    for (const Field& field : root.elements_of("options")) {
      kernel().options.push_back(names_.text_template(field, Sees::kParameters));
      check.add(without_expressions(field.text()), field.place());
    }
    for (const Field& field : at_most(root.members_of("defines"), kMaxEntries, "defines")) {
      if (!problem_.main_size.contains(field.key()) || !is_identifier(field.key()))
        names_.check_new_name(field);
      kernel().defines.push_back({field.key(), names_.expression(field, Sees::kParameters)});
    }
  }

  // Returns the output buffer of that name, or fails at `member`.
  Argument& output(const std::string& name, const Field& member) {
    Argument& found = problem_.arguments[argument_index(problem_, name, member)];
    if (!found.is_output()) {
      member.fail(fmt::format("'{}' is not a \"write\" or \"readwrite\" buffer", found.name));
    }
    return found;
  }

  void read_tolerance(const Field& table, Argument& buffer) const {
    if (auto rtol = names_.optional_expression(table, "rtol", Sees::kSizes)) buffer.rtol = std::move(rtol);
    if (auto atol = names_.optional_expression(table, "atol", Sees::kSizes)) buffer.atol = std::move(atol);
  }

  void read_reference(const Field& verify) {
    if (problem_.commands() != nullptr) {
      if (const Field* field = verify.find("reference")) read_reference_commands(*field, names_, problem_);
      return;
    }
    kernel().reference_source = kernel().source;
    const Field* source = nullptr;
    for (const Field& table : at_most(verify.elements_of("reference"), kMaxEntries, "launches")) {
      kernel().reference_launches.push_back(read_launch(table, LaunchOf::kReference, names_, problem_));
      const Field* named = table.find("source");
      if (named == nullptr) continue;
      if (source != nullptr && source->text() != named->text()) named->fail("a reference has one source");
      source = named;
    }
    if (source != nullptr) {
      kernel().reference_source = read_source(problem_.files, source->text(), include_dirs_, source->place());
    }
  }

  // Reads [verify]. Its general tolerances apply to floating-point buffers, and a buffer's own override them.
  void read_verification(const Field& verify) {
    verify.allow_only({"rtol", "atol", "sizes", "reference", "expected", "tolerance", "unchecked", "constant",
                       "allow", "second_inputs", "second_expected"});
    problem_.verify_sizes = size_changes(verify.elements_of("sizes"));
    read_reference(verify);

    for (Argument& buffer : problem_.arguments) {
      if (traits_of(buffer.type).is_floating_point) read_tolerance(verify, buffer);
    }
    for (const Field& member : verify.members_of("tolerance")) {
      member.allow_only({"rtol", "atol"});
      read_tolerance(member, output(member.key(), member));
    }

    for (const Field& member : verify.members_of("expected")) {
      output(member.key(), member).expected_file = names_.text_template(member, Sees::kSizes);
    }
    for (const Field& name : verify.elements_of("unchecked")) {
      Argument& buffer = output(name.text(), name);
      if (buffer.expected_file) name.fail(fmt::format("'{}' is in [verify.expected] too", buffer.name));
      buffer.is_unchecked = true;
    }
    for (const Field& name : verify.elements_of("constant")) output(name.text(), name).is_constant = true;
    for (const Field& name : verify.elements_of("allow"))
      problem_.allowed_hazards.insert(static_cast<Hazard>(name.choice("finding", hazard_names())));
    read_second_files(verify);

    problem_.verified = problem_.overrides.verify &&
                        !(verify.elements_of("reference").empty() && verify.members_of("expected").empty());
    if (problem_.verified) check_outputs_are_covered(verify);
  }

  // Reads a second set of input files, and the files that are expected of those.
  void read_second_files(const Field& verify) {
    for (const Field& member : verify.members_of("second_inputs")) {
      Argument& buffer = problem_.arguments[argument_index(problem_, member.key(), member)];
      if (!buffer.file)
        member.fail(fmt::format("'{}' has no 'file' that this could be a second of", buffer.name));
      buffer.second_file = names_.text_template(member, Sees::kSizes);
    }
    for (const Field& member : verify.members_of("second_expected"))
      output(member.key(), member).second_expected_file = names_.text_template(member, Sees::kSizes);

    const bool has_second = verify.find("second_inputs") != nullptr;
    for (const Argument& buffer : problem_.arguments) {
      if (buffer.second_expected_file.has_value() == (has_second && buffer.expected_file)) continue;
      verify.fail(
          fmt::format("with [verify.second_inputs], [verify.second_expected] names the same outputs as "
                      "[verify.expected]; they differ in '{}'",
                      buffer.name));
    }
  }

  // Checks that some output is verified, and that each checked output has a reference or an expected file.
  void check_outputs_are_covered(const Field& verify) const {
    if (std::ranges::none_of(problem_.arguments, &Argument::is_output)) {
      verify.fail("nothing can be verified: no buffer has the access \"write\" or \"readwrite\"");
    }
    if (std::ranges::none_of(problem_.arguments, &Argument::is_checked))
      verify.fail("nothing can be verified: every output is unchecked");
    if (problem_.commands() != nullptr && problem_.has_reference()) return;

    std::set<size_t> computed;
    for (const Launch& step : problem_.reference_launches()) {
      computed.insert(step.uses.begin(), step.uses.end());
    }
    for (size_t i = 0; i < problem_.arguments.size(); ++i) {
      const Argument& buffer = problem_.arguments[i];
      if (buffer.is_checked() && !buffer.expected_file && !computed.contains(i)) {
        throw InputError(buffer.place,
                         fmt::format("nothing says what the output '{}' should hold: pass it to the "
                                     "reference, list it in [verify.expected], or make it \"scratch\"",
                                     buffer.name));
      }
    }
  }

  // Loads and validates every data file at every size, so that the files travel with the problem.
  void read_data_files() {
    const auto read = [&](const TextTemplate& file, const Argument& buffer, const Scope& scope) {
      const std::string path = file.expand(scope);
      ArrayFile{*problem_.files.get(path, file.place(), kMaxProblemBytes).contents, path, buffer.type,
                static_cast<size_t>(buffer.count.whole_number(scope, 0)), file.place()}
          .check();
    };
    for (const Argument& buffer : problem_.arguments) {
      if (!buffer.file && !buffer.expected_file) continue;
      for (const Sizes& tuned : problem_.sizes) {
        for (const Sizes& sizes : problem_.sizes_to_check(tuned)) {
          if (buffer.file) read(*buffer.file, buffer, scope_of(sizes));
          if (buffer.expected_file && problem_.verified) read(*buffer.expected_file, buffer, scope_of(sizes));
          for (const auto& second : {buffer.second_file, buffer.second_expected_file}) {
            if (second && problem_.verified) read(*second, buffer, scope_of(sizes));
          }
        }
      }
    }
  }

  Problem& problem_;
  Vocabulary names_;
  std::vector<std::string> include_dirs_;
};

}  // namespace

void read_document(const Field& root, Problem& problem) { Loader(problem).load(root); }

}  // namespace tunefarm
