#include "problem/commands.h"

#include <fmt/format.h>

#include <cmath>
#include <filesystem>

#include "common/hash.h"
#include "common/text.h"
#include "problem/problem.h"
#include "problem/vocabulary.h"

namespace tunefarm {
namespace {

std::vector<TextTemplate> read_words(const Field& list, const Vocabulary& names) {
  if (!list.is_array() || list.elements().empty())
    list.fail(fmt::format(
        R"('{}' is a list of arguments, such as ["cc", "-O2", "main.c"]; no shell splits it)", list.key()));
  std::vector<TextTemplate> words;
  for (const Field& word : at_most(list.elements(), kMaxEntries, "arguments"))
    words.push_back(names.text_template(word, Sees::kParameters));
  return words;
}

UserProgram read_user_program(const Field& table, const Vocabulary& names) {
  UserProgram program{.serves = table.find("serve") != nullptr};
  if (program.serves == (table.find("run") != nullptr))
    table.fail("give either 'run' (a process for each run) or 'serve' (one that answers many)");
  if (const Field* build = table.find("build")) program.build = read_words(*build, names);
  program.run = read_words(table.get(program.serves ? "serve" : "run"), names);
  return program;
}

void add_program(Hasher& hasher, const UserProgram& program) {
  for (const auto* words : {&program.build, &program.run}) {
    hasher.add_integer(std::ssize(*words));
    for (const TextTemplate& word : *words) {
      hasher.add_integer(std::ssize(word.parts()));
      for (const Expression& part : word.parts()) hasher.add(part.text());
    }
  }
  hasher.add_integer(program.serves ? 1 : 0);
}

// Parses an expression without checking its names. Any name that the problem does not declare is a metric,
// which is known only after a run.
Expression expression_of_metrics(const Field& field) {
  if (!field.is_text()) field.wrong_type("an expression in quotes");
  return {field.text(), field.place()};
}

// Reads `minimize` or `maximize`. Without either, the objective is time.
Objective read_objective(const Field& table) {
  const bool maximizes = table.find("maximize") != nullptr;
  if (maximizes && table.find("minimize") != nullptr)
    table.get("maximize").fail("give 'minimize' or 'maximize', not both");
  const Field* field = table.find(maximizes ? "maximize" : "minimize");
  return field != nullptr ? Objective::of_program(expression_of_metrics(*field), maximizes)
                          : Objective::time();
}

}  // namespace

std::string UserProgram::hash() const {
  Hasher hasher;
  add_program(hasher, *this);
  return hasher.hex();
}

std::string travelling_path(const Field& field) {
  const std::filesystem::path path = std::filesystem::path(field.text()).lexically_normal();
  if (path.empty() || path.is_absolute() || *path.begin() == ".." ||
      field.text().find('\0') != std::string::npos)
    field.fail(fmt::format("'{}' must lie in the problem's folder or below it; link or copy it there",
                           field.text()));
  return path;
}

void read_commands(const Field& table, const Vocabulary& names, Problem& problem) {
  table.allow_only({"files", "build", "run", "serve", "device", "clock", "minimize", "maximize", "bounds"});
  Commands& commands = problem.kind.emplace<Commands>();
  commands.variant = read_user_program(table, names);
  commands.device = DeviceNeed::read_from(table);
  if (const Field* field = table.find("clock"))
    commands.uses_wall_clock = field->choice("clock", {"reported", "wall"}) == 1;
  const Objective& objective = problem.objective = read_objective(table);
  for (const Field& field : at_most(table.elements_of("bounds"), kMaxEntries, "bounds"))
    commands.bounds.push_back(expression_of_metrics(field));

  Hasher source;
  add_program(source, commands.variant);
  source.add_integer(commands.uses_wall_clock ? 1 : 0).add_integer(objective.maximizes ? 1 : 0);
  source.add(objective.formula ? objective.formula->text() : "");
  for (const Expression& bound : commands.bounds) source.add(bound.text());
  for (const Field& field : at_most(table.elements_of("files"), kMaxEntries, "files")) {
    const std::string& path = commands.files.emplace_back(travelling_path(field));
    source.add(path);
    // Data files are not part of the source hash, since they are left out when a problem is loaded only to
    // choose a configuration.
    if (is_data_file(path) && !problem.overrides.reads_data) continue;
    const std::string& hash = problem.files.get(path, field.place(), kMaxProblemBytes).hash;
    if (!is_data_file(path)) source.add(hash);
  }
  problem.source_hash = SourceHash(source.hex());
}

// Reads a program's reference: commands of its own, or "default" for those of the variant.
void read_reference_commands(const Field& field, const Vocabulary& names, Problem& problem) {
  Commands& commands = std::get<Commands>(problem.kind);
  if (field.is_text()) {
    static_cast<void>(field.choice("reference", {"default"}));
    commands.reference = commands.variant;
  } else {
    field.allow_only({"build", "run", "serve"});
    commands.reference = read_user_program(field, names);
  }
}

void check_arguments_of_commands(const Problem& problem) {
  for (const Argument& argument : problem.arguments) {
    if (argument.lanes() > 1) throw InputError(argument.place, "'lanes' is for kernels");
    if (argument.access != Access::kScalar && !argument.is_shared())
      throw InputError(argument.place, R"(a command's buffers are "read", "write" or "readwrite")");
    if (!argument.is_shared()) continue;
    const std::string file = file_of_buffer(argument.name);
    if (!is_identifier(argument.name) || std::ranges::count(problem.commands()->files, file) > 0)
      throw InputError(argument.place,
                       fmt::format("this buffer cannot become the file '{}'; rename it", file));
  }
}

std::vector<std::string> expand_words(const std::vector<TextTemplate>& words, const Scope& scope) {
  std::vector<std::string> expanded;
  for (const TextTemplate& word : words) {
    const std::vector<Expression>& parts = word.parts();
    const bool is_lone =
        parts.size() == 3 && !parts[0].evaluate(scope).truth() && !parts[2].evaluate(scope).truth();
    const Value value = is_lone ? parts[1].evaluate(scope) : Value(word.expand(scope));
    for (const Value& item : value.is_list() ? value.list() : Value::List{value}) {
      std::string text = item.macro();
      if (text.find('\0') != std::string::npos)
        throw InputError(word.place(), "an argument cannot hold a NUL");
      if (!is_lone || !text.empty()) expanded.push_back(std::move(text));
    }
  }
  if (expanded.empty() && !words.empty()) throw InputError(words[0].place(), "this command names no program");
  return expanded;
}

}  // namespace tunefarm
