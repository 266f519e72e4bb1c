#include "problem/launches.h"

#include <fmt/format.h>

#include "problem/arguments.h"

namespace tunefarm {
namespace {

// Returns the key that the table uses for a setting: CUDA's word if it has that, otherwise OpenCL's.
std::string key_among(const Field& table, const std::string& opencl_word, const std::string& cuda_word) {
  if (table.find(cuda_word) == nullptr) return opencl_word;
  if (table.find(opencl_word) != nullptr)
    table.get(cuda_word).fail(fmt::format("'{}' is another name for '{}'; give one", cuda_word, opencl_word));
  return cuda_word;
}

// Reads the sizes of a launch's grid, work-groups and clusters, and checks that their dimensions agree.
void read_geometry(const Field& table, const Vocabulary& names, Launch& launch) {
  const std::string groups = key_among(table, "groups", "grid");
  const std::string local = key_among(table, "local", "block");
  launch.extent_in_groups = table.find(groups) != nullptr;
  if (launch.extent_in_groups == (table.find("global") != nullptr))
    table.fail("a launch needs either 'groups' (work-groups) or 'global' (work-items)");
  const Field& extent = table.get(launch.extent_in_groups ? groups : "global");
  launch.extent = names.expressions(table, extent.key(), Sees::kParameters);
  launch.local = names.expressions(table, local, Sees::kParameters);
  launch.cluster = names.expressions(table, "cluster", Sees::kParameters);

  const size_t axes = std::max({launch.extent.size(), launch.local.size(), launch.cluster.size()});
  if (launch.extent.empty() || axes > 3) extent.fail("a launch has 1 to 3 dimensions");
  // As in a dim3, omitted dimensions are 1 for a launch that has a `grid` or a `cluster`.
  const auto fill_up = [&](std::vector<Expression>& lengths) {
    if (!lengths.empty()) lengths.resize(axes, Expression(Value(1), table.place()));
  };
  fill_up(launch.cluster);
  if (groups == "grid" || !launch.cluster.empty()) {
    fill_up(launch.extent);
    fill_up(launch.local);
  }

  const bool needs_local = launch.extent_in_groups || !launch.local.empty() || !launch.cluster.empty();
  if (needs_local && launch.local.size() != launch.extent.size()) {
    extent.fail(fmt::format("'{}' has {} dimension(s), but '{}' has {}", extent.key(), launch.extent.size(),
                            groups == "grid" ? "block" : local, launch.local.size()));
  }
}

// Checks the name of a kernel or a constant, which is put into the source as a C++ expression.
void check_cpp_name(const std::string& name, const Field& field) {
  const auto is_part = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("_:<>, ()+-*/%!=?|&").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (name.empty() || !std::ranges::all_of(name, is_part) || name.find("//") != std::string::npos ||
      name.find("/*") != std::string::npos) {
    field.fail(fmt::format("'{}' is not a name such as scale or tiles::scale<float, BLOCK>", name));
  }
}

// Adds an argument and, recursively, its parts to `uses`, each once.
void add_use(const Problem& problem, size_t index, std::vector<size_t>& uses) {
  if (std::ranges::count(uses, index) > 0) return;
  uses.push_back(index);
  for (const Argument::Part& part : problem.arguments[index].parts) add_use(problem, part.argument, uses);
}

// Reads a launch's constants. They are all set once, before the first launch, so launches must agree on them.
void read_constants(const Field& table, const Problem& problem, std::span<const Launch> earlier,
                    Launch& launch) {
  for (const Field& member : at_most(table.members_of("constants"), kMaxEntries, "constants")) {
    check_cpp_name(member.key(), member);
    const size_t index = argument_index(problem, member.text(), member);
    const Argument& given = problem.arguments[index];
    if (given.access == Access::kLocal || (given.is_buffer() && given.access != Access::kRead))
      member.fail(fmt::format(
          "a constant takes a scalar, a struct, a tensor map or a \"read\" buffer, not '{}'", given.name));
    for (const Launch& other : earlier) {
      const auto set =
          std::ranges::find(other.constants, member.key(), &std::pair<std::string, size_t>::first);
      if (set != other.constants.end() && set->second != index)
        member.fail(fmt::format("an earlier launch sets '{}' to another argument", member.key()));
    }
    launch.constants.emplace_back(member.key(), index);
  }
}

}  // namespace

Launch read_launch(const Field& table, LaunchOf owner, const Vocabulary& names, Problem& problem) {
  const bool is_reference = owner == LaunchOf::kReference;
  std::vector<std::string> keys{"kernel", "arguments", "local", "block", "groups", "grid", "global", "when"};
  if (is_reference) keys.emplace_back("source");
  const std::span<const Launch> earlier = is_reference ? problem.reference_launches() : problem.launches();
  for (const std::string key : {"cluster", "constants", "shared_memory"}) {
    if (const Field* field = table.find(key))
      require_capability(problem, Capability::kLaunchAttributes, *field, "'" + key + "'");
    keys.push_back(key);
  }

  table.allow_only(keys);
  Launch launch{table.get("kernel").text(), table.get("arguments").place()};
  if (backend_has(problem.backend(), Capability::kCppKernels))
    check_cpp_name(launch.kernel, table.get("kernel"));
  for (const Field& name : table.elements_of("arguments"))
    launch.arguments.push_back(argument_index(problem, name.text(), name));
  if (const Field* bytes = table.find("shared_memory")) {
    launch.arguments.push_back(problem.arguments.size());
    problem.arguments.push_back(
        {fmt::format("shared_memory of {} {}", is_reference ? "reference" : "launch", earlier.size() + 1),
         bytes->place(), ElementType::kUint8, Access::kLocal, names.expression(*bytes, Sees::kParameters)});
  }

  read_geometry(table, names, launch);
  read_constants(table, problem, earlier, launch);
  launch.when = names.optional_expression(table, "when", Sees::kParameters);

  for (const size_t index : launch.arguments) add_use(problem, index, launch.uses);
  for (const auto& constant : launch.constants) add_use(problem, constant.second, launch.uses);
  return launch;
}

}  // namespace tunefarm
