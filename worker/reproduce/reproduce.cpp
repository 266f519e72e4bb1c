#include "worker/reproduce/reproduce.h"

#include <fmt/format.h>

#include <fstream>
#include <map>

#include "backends/registry.h"
#include "common/system.h"
#include "problem/inputs.h"
#include "worker/reproduce/commands.h"
#include "worker/reproduce/readme.h"
#include "worker/reproduce/tables.h"

namespace tunefarm {
namespace {

std::optional<ReproductionKit> kit_for(const Problem& problem) {
  const Backend* backend = find_backend(problem.backend());
  return backend != nullptr ? backend->reproduction_kit() : std::nullopt;
}

// Returns the titles of the back ends whose trials can be reproduced.
std::string titles_of_backends(const char* separator) {
  std::string titles;
  for (const BackendTraits& traits : backend_traits()) {
    if (backend_called(traits.name).reproduction_kit())
      titles += (titles.empty() ? "" : separator) + traits.title;
  }
  return titles;
}

// Throws InputError if the trial has no source that a reproduction could run.
void require_source(const Reproduction& trial) {
  std::optional<std::string> cause;
  if (trial.device.is_replay() || trial.device.backend == kImportBackend) {
    cause = "its result comes from a recording";
  } else if (const SpaceSpec* space = trial.problem.space_only()) {
    cause = space->why_no_source;
  } else if (trial.problem.tensors() != nullptr) {
    cause = "it is a call from Python; launch the kernel there with that configuration";
  } else if (trial.problem.commands() == nullptr && !kit_for(trial.problem)) {
    cause = fmt::format("its kernel is neither {}", titles_of_backends(" nor "));
  }
  if (cause) throw InputError(fmt::format("trial {} has no source to run: {}", trial.trial_id, *cause));
}

// Returns the sizes that the evidence names, or else the tuned ones.
Sizes sizes_of_failure(const Reproduction& trial) {
  for (const Sizes& sizes : allowed_check_sizes(trial.problem, trial.sizes, trial.config, trial.device)) {
    for (const char next : {':', ','}) {
      if (trial.outcome.evidence.starts_with(fmt::format("at {}{} ", to_string(sizes), next))) return sizes;
    }
  }
  return trial.sizes;
}

void make_empty_folder(const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  const bool empty = !error && std::filesystem::is_empty(folder, error);
  if (error) throw InputError(Place{folder}, "it cannot be made a folder: " + error.message());
  if (!empty) throw InputError(Place{folder}, "the folder is not empty");
}

}  // namespace

void write_reproduction(const Reproduction& trial, const std::filesystem::path& folder) {
  require_source(trial);
  const Problem& problem = trial.problem;
  const Sizes sizes = sizes_of_failure(trial);
  const Inputs inputs = inputs_named_in(trial.outcome.evidence);
  const Plan variant =
      with_inputs(plan_variant(problem, sizes, trial.config, trial.device), problem, sizes, inputs);
  std::optional<Plan> reference;
  if (problem.verified && problem.has_reference()) {
    reference =
        with_inputs(plan_reference(problem, sizes, trial.baseline, trial.device), problem, sizes, inputs);
  }

  make_empty_folder(folder);
  const FileWriter write = [&](const std::string& name, const std::string& contents) {
    std::filesystem::create_directories((folder / name).parent_path());
    std::ofstream file(folder / name, std::ios::binary);
    file << contents;
    file.close();
    if (!file) throw_errno(fmt::format("cannot write {}", (folder / name).string()));
  };
  if (problem.commands()) return write_commands(trial, sizes, variant, write);

  const std::map<std::string, std::string> fixed_files{
#include "worker/reproduce/embedded.inc"
  };
  for (const auto& [name, contents] : fixed_files) write(name, contents);
  const ReproductionKit kit = kit_for(problem).value();
  write(problem.backend() + ".c", kit.driver_calls);
  write("Makefile", kit.makefile);
  write_tables(trial, kit, variant, reference, write);
  write("README.md", reproduction_readme(trial, kit, sizes, variant.options));
}

}  // namespace tunefarm
