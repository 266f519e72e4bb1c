#include <filesystem>
#include <functional>

#include "common/backend_traits.h"
#include "common/gzip.h"
#include "common/hash.h"
#include "common/text.h"
#include "problem/document.h"
#include "problem/hlo/graph.h"
#include "problem/recording/recording_set.h"
#include "problem/t1/t1.h"
#include "problem/verification.h"

namespace tunefarm {
namespace {

// Recognizes JSON by its opening brace, with which no TOML file begins, and gzip by its magic number.
bool is_json_or_gzip(std::string_view contents) {
  const size_t first = contents.find_first_not_of(" \t\r\n\xEF\xBB\xBF");
  return contents.starts_with("\x1f\x8b") || (first != std::string_view::npos && contents[first] == '{');
}

// Fills the problem from its recordings, which give a space and sizes but no source.
void take_recordings(const Place& place, Problem& problem) {
  // The problem holds the recordings with their table, so that this process parses them only once.
  struct Recorded {
    RecordingSet recordings;
    Table table = recordings.table();
  };
  const auto recorded = std::make_shared<const Recorded>(Recorded{RecordingSet::of(problem.files)});
  const RecordingSet& recordings = recorded->recordings;
  problem.name = recordings.first().header.name;
  problem.kind = SpaceSpec{"it is a recording", {recorded, &recorded->table}};
  for (const Axis& axis : recorded->table.axes) {
    problem.parameters.push_back({axis.name, Expression(Value(axis.values), place)});
  }

  problem.main_size = recordings.first().header.sizes;
  if (problem.overrides.sizes.empty()) problem.sizes = recordings.sizes();
  for (const Sizes& changes : problem.overrides.sizes) {
    const Place flag{"--size"};
    const Sizes& sizes = recordings.at(with_changes(problem.main_size, changes, flag), flag)->header.sizes;
    if (std::ranges::count(problem.sizes, sizes) == 0) problem.sizes.push_back(sizes);
  }
}

// Fills the problem from an HLO module.
void take_module(const ProblemFiles::Entry& file, const Place& place, Problem& problem) {
  std::filesystem::path name = problem.files.main();
  for (const char* ending : {".txt", ".hlo"}) {
    if (lower_case(name.extension()) == ending) name = name.stem();
  }
  problem.name = printable(name.filename().string().substr(0, kLongestProblemName));
  problem.source_hash = SourceHash(file.hash);
  problem.verified = problem.overrides.verify;
  problem.sizes = {{}};
  if (std::ranges::any_of(problem.overrides.sizes, std::not_fn(&Sizes::empty)))
    throw InputError(Place{"--size"}, "a module's sizes are those of its shapes");
  problem.kind = ModuleSpec{std::make_shared<const hlo::Graph>(hlo::graph_of(
      hlo::parse_module(*file.contents, place.file), problem.overrides.method.keeps_entry_layouts))};
}

void add_to_recipe(Hasher& hasher, const Problem& problem, size_t index) {
  const Argument& argument = problem.arguments[index];
  hasher.add(argument.name).add(traits_of(argument.type).name).add(argument.count.text());
  hasher.add_integer(static_cast<int64_t>(argument.access));
  if (!argument.is_shared()) hasher.add(argument.low.text());
  for (const Argument::Part& part : argument.parts) add_to_recipe(hasher, problem, part.argument);
  if (!argument.map) return;
  for (const auto* lengths : {&argument.map->shape, &argument.map->strides, &argument.map->box}) {
    for (const Expression& length : *lengths) hasher.add(length.text());
  }
  hasher.add(argument.map->swizzle.text()).add(argument.map->l2_promotion.text());
  if (argument.map->offset) hasher.add("offset").add(argument.map->offset->text());
  if (argument.map->when) hasher.add("when").add(argument.map->when->text());
}

std::string recipe_hash_of(const Problem& problem) {
  Hasher hasher;
  for (size_t index = 0; problem.commands() != nullptr && index < problem.arguments.size(); ++index)
    add_to_recipe(hasher, problem, index);
  const KernelSpec* kernel = problem.kernel();
  if (kernel == nullptr) return hasher.hex();

  for (const TextTemplate& option : kernel->options) {
    for (const Expression& part : option.parts()) hasher.add(part.text());
  }
  for (const auto& [name, value] : kernel->defines) hasher.add("define").add(name).add(value.text());
  for (const Launch& launch : kernel->launches) {
    hasher.add("launch").add(launch.kernel).add(launch.when ? launch.when->text() : "");
    for (const Expression& length : launch.local) hasher.add(length.text());
    hasher.add(launch.extent_in_groups ? "groups" : "global");
    for (const Expression& length : launch.extent) hasher.add(length.text());
    for (const Expression& length : launch.cluster) hasher.add("cluster").add(length.text());
    for (const size_t index : launch.arguments) add_to_recipe(hasher, problem, index);
    for (const auto& [symbol, index] : launch.constants) add_to_recipe(hasher.add(symbol), problem, index);
  }
  return hasher.hex();
}

// Sets the method's objective. Throws InputError where the method does not suit the kind of problem.
void apply_method(const Method& method, const Place& place, Problem& problem) {
  if (const Objective& objective = Objective::named(method.objective); !objective.is_time()) {
    const auto measures_it = [&](const BackendTraits& traits) { return objective.is_measured_by(traits); };
    const BackendTraits* backend = find_backend_traits(problem.backend());
    if (backend == nullptr || !measures_it(*backend)) {
      const auto able = std::ranges::find_if(backend_traits(), measures_it);
      throw InputError(place, "--objective is only for " + able->title + " kernels");
    }
    problem.objective = objective;
  }
  if (method.cold_cache && problem.kernel() == nullptr)
    throw InputError(place, "--cache needs a kernel to run");
  if ((method.keeps_entry_layouts || method.allows_fp16_accumulation) && problem.module() == nullptr)
    throw InputError(place, "--keep-entry-layouts and --allow-fp16-accumulation are only for HLO modules");
}

// Fills the problem from its main file, whose contents tell its format.
void take_main_file(const Place& place, Problem& problem) {
  const std::string& main = problem.files.main();
  const ProblemFiles::Entry file = problem.files.get(main, place, kMaxProblemBytes);

  const bool is_json = main.ends_with(".json") || is_json_or_gzip(*file.contents);
  if (lower_case(main).ends_with(".hlo") || hlo::looks_like_module(*file.contents)) {
    take_module(file, place, problem);
  } else if (const auto parsed = is_json ? try_read_recording(file, place.file) : nullptr) {
    take_recordings(place, problem);
  } else if (file.contents->size() > kMaxTextFileBytes) {
    throw InputError(place,
                     "it is larger than the limit of " + std::to_string(kMaxTextFileBytes >> 20) + " MiB");
  } else if (is_json) {
    read_t1(gunzip(*file.contents, kMaxTextFileBytes, place), problem);
  } else {
    problem.kind = KernelSpec();
    read_document(Field::parse(*file.contents, place.file), problem);
  }
}

}  // namespace

Problem load_problem(ProblemFiles files, const ProblemOverrides& overrides) {
  Problem problem;
  problem.files = std::move(files);
  problem.overrides = overrides;
  const std::string main = problem.files.main();
  const Place place{problem.files.shown(main)};
  if (is_folder_of_recordings(problem.files)) {
    take_recordings(place, problem);
  } else {
    take_main_file(place, problem);
  }

  apply_method(overrides.method, place, problem);

  const std::string suffix = overrides.method.suffix();
  problem.name += suffix;
  Hasher hasher;
  if (!suffix.empty()) hasher.add(suffix);
  hasher.add(main).add_integer(problem.verified ? 1 : 0);
  for (const auto& [path, entry] : problem.files.entries()) hasher.add(path).add(entry.hash);
  for (const Sizes& sizes : problem.sizes) hasher.add(to_string(sizes));
  problem.hash = hasher.hex();
  problem.recipe_hash = recipe_hash_of(problem);
  problem.rules_hash = rules_hash_of(problem);
  return problem;
}

}  // namespace tunefarm
