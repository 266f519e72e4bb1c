#include "common/problem/verification.h"

#include <map>
#include <set>

#include "common/hash.h"

namespace tunefarm {
namespace {

void add_template(Hasher& hasher, const std::optional<TextTemplate>& text) {
  hasher.add("file");
  if (!text) return;
  for (const Expression& part : text->parts()) hasher.add(part.text());
}

void add_contents_and_tolerance(Hasher& hasher, const Argument& argument) {
  const auto text_of = [](const std::optional<Expression>& value) { return value ? value->text() : ""; };
  hasher.add(argument.name).add(traits_of(argument.type).name).add(argument.count.text());
  hasher.add_integer(static_cast<int64_t>(argument.fill)).add(argument.low.text()).add(argument.high.text());
  hasher.add(text_of(argument.step)).add_integer(argument.has_either_sign ? 1 : 0);
  add_template(hasher, argument.file);
  if (!argument.is_output()) return;
  add_template(hasher, argument.expected_file);
  hasher.add(text_of(argument.rtol)).add(text_of(argument.atol)).add_integer(argument.is_unchecked ? 1 : 0);
}

void add_reference_launch(Hasher& hasher, const Problem& problem, const Launch& launch) {
  hasher.add("launch").add(launch.kernel).add(launch.when ? launch.when->text() : "");
  hasher.add(launch.extent_in_groups ? "groups" : "global");
  for (const auto* sides : {&launch.extent, &launch.local, &launch.cluster}) {
    hasher.add_integer(std::ssize(*sides));
    for (const Expression& side : *sides) hasher.add(side.text());
  }
  for (const size_t index : launch.arguments) hasher.add(problem.arguments[index].name);
  for (const auto& [symbol, index] : launch.constants) hasher.add(symbol).add(problem.arguments[index].name);
}

// The paths of the inputs and expected outputs with which a finalist of this size is checked.
std::set<std::string> data_files_at(const Problem& problem, const Sizes& tuned) {
  std::set<std::string> paths;
  for (const Argument& buffer : problem.arguments) {
    for (const auto* file : {&buffer.file, &buffer.expected_file}) {
      if (!*file) continue;
      for (const Sizes& sizes : problem.sizes_to_check(tuned)) paths.insert((*file)->expand(scope_of(sizes)));
    }
  }
  if (problem.commands) {
    for (const std::string& path : problem.commands->files) {
      if (is_data_file(path)) paths.insert(path);
    }
  }
  return paths;
}

}  // namespace

std::string rules_hash_of(const Problem& problem) {
  Hasher hasher;
  std::map<std::string_view, const Argument*> by_name;
  for (const Argument& argument : problem.arguments) {
    if (argument.is_shared()) by_name[argument.name] = &argument;
  }
  if (!problem.reference_launches.empty() || problem.commands) hasher.add(problem.reference_source.hash);
  for (const Launch& launch : problem.reference_launches) {
    add_reference_launch(hasher, problem, launch);
    for (const size_t index : launch.uses) by_name[problem.arguments[index].name] = &problem.arguments[index];
  }
  for (const auto& entry : by_name) add_contents_and_tolerance(hasher, *entry.second);
  for (const Sizes& changes : problem.verify_sizes) hasher.add("size").add(to_string(changes));
  return hasher.hex();
}

Verification verification_of(const Problem& problem, const Sizes& tuned) {
  const std::set<std::string> paths =
      problem.overrides.reads_data ? data_files_at(problem, tuned) : std::set<std::string>();
  Hasher data;
  for (const std::string& path : paths) {
    const auto file = problem.files.entries().find(path);
    if (file == problem.files.entries().end()) return {problem.rules_hash, ""};
    data.add(file->second.hash);
  }
  return {problem.rules_hash, paths.empty() ? "" : data.hex()};
}

}  // namespace tunefarm
