#include "problem/verification.h"

#include <algorithm>
#include <map>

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
  for (const auto& second : {argument.second_file, argument.second_expected_file}) {
    if (second) add_template(hasher.add("second"), second);
  }
  if (argument.has_default_range) hasher.add("default range");
  if (argument.is_kept) hasher.add("kept");
  if (argument.is_constant) hasher.add("constant");
  if (!argument.is_output()) return;
  add_template(hasher, argument.expected_file);
  hasher.add(text_of(argument.rtol)).add(text_of(argument.atol)).add_integer(argument.is_unchecked ? 1 : 0);
}

void add_reference_launch(Hasher& hasher, const Problem& problem, const Launch& launch) {
  hasher.add("launch").add(launch.kernel).add(launch.when ? launch.when->text() : "");
  hasher.add(launch.extent_in_groups ? "groups" : "global");
  for (const auto* lengths : {&launch.extent, &launch.local, &launch.cluster}) {
    hasher.add_integer(std::ssize(*lengths));
    for (const Expression& length : *lengths) hasher.add(length.text());
  }
  for (const size_t index : launch.arguments) hasher.add(problem.arguments[index].name);
  for (const auto& [symbol, index] : launch.constants) hasher.add(symbol).add(problem.arguments[index].name);
}

// The element count of each data file, by path. A file that the commands list has no count.
using DataFiles = std::map<std::string, std::optional<double>>;

// Returns the data files with which a finalist of this size is checked.
DataFiles data_files_at(const Problem& problem, const Sizes& tuned) {
  DataFiles paths;
  for (const Argument& buffer : problem.arguments) {
    for (const auto* file :
         {&buffer.file, &buffer.expected_file, &buffer.second_file, &buffer.second_expected_file}) {
      if (!*file) continue;
      for (const Sizes& sizes : problem.sizes_to_check(tuned))
        paths[(*file)->expand(scope_of(sizes))] = buffer.count.number(scope_of(sizes));
    }
  }
  if (problem.commands()) {
    for (const std::string& path : problem.commands()->files) {
      if (is_data_file(path)) paths[path] = std::nullopt;
    }
  }
  return paths;
}

// Returns one hash over the files' contents, or nothing if there are no files, or a file's hash is unknown.
std::optional<std::string> hash_of_files(const DataFiles& files,
                                         const std::map<std::string, std::string>& hashes) {
  Hasher data;
  for (const auto& file : files) {
    const auto hash = hashes.find(file.first);
    if (hash == hashes.end()) return std::nullopt;
    data.add(hash->second);
  }
  return files.empty() ? std::nullopt : std::optional(data.hex());
}

}  // namespace

std::string rules_hash_of(const Problem& problem) {
  Hasher hasher;
  std::map<std::string_view, const Argument*> by_name;
  for (const Argument& argument : problem.arguments) {
    if (argument.is_shared()) by_name[argument.name] = &argument;
  }
  if (const std::optional<std::string> source = problem.reference_hash()) hasher.add(*source);
  for (const Launch& launch : problem.reference_launches()) {
    add_reference_launch(hasher, problem, launch);
    for (const size_t index : launch.uses) by_name[problem.arguments[index].name] = &problem.arguments[index];
  }
  for (const auto& entry : by_name) add_contents_and_tolerance(hasher, *entry.second);
  for (const Sizes& changes : problem.verify_sizes) hasher.add("size").add(to_string(changes));
  for (const Hazard hazard : problem.allowed_hazards)
    hasher.add("allow").add_integer(static_cast<int>(hazard));
  if (problem.callbacks() != nullptr && problem.callbacks()->verifies)
    hasher.add("callbacks").add(problem.callbacks()->identity);
  return hasher.hex();
}

Verification verification_of(const Problem& problem, const Sizes& tuned) {
  if (!problem.overrides.reads_data) return {problem.rules_hash, std::nullopt};
  const DataFiles files = data_files_at(problem, tuned);
  std::map<std::string, std::string> hashes;
  for (const auto& file : files) {
    if (const auto entry = problem.files.entries().find(file.first); entry != problem.files.entries().end())
      hashes[file.first] = entry->second.hash;
  }
  return {problem.rules_hash, hash_of_files(files, hashes)};
}

std::optional<std::string> data_hash_at(const Problem& problem, const Sizes& sizes,
                                        const std::map<std::string, std::string>& file_hashes) try {
  const DataFiles files = data_files_at(problem, sizes);
  // If a path stands for a different number of elements at the two sizes, it is not the same file. That
  // happens when Python writes one for each call.
  for (const auto& [path, count] : data_files_at(problem, problem.sizes.at(0))) {
    if (const auto there = files.find(path); there != files.end() && there->second != count)
      return std::nullopt;
  }
  return hash_of_files(files, file_hashes);
} catch (const InputError&) {
  return std::nullopt;  // the problem has other sizes now
}

bool can_be_verified(const Problem& problem) {
  const auto is_expected = [](const Argument& buffer) { return buffer.expected_file.has_value(); };
  if (problem.callbacks() != nullptr && problem.callbacks()->verifies) return true;
  return problem.module() != nullptr || problem.has_reference() ||
         std::ranges::any_of(problem.arguments, is_expected);
}

bool has_data_files(const Problem& problem) { return !data_files_at(problem, problem.sizes.at(0)).empty(); }

}  // namespace tunefarm
