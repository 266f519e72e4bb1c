#include "worker/reproduce/reproduce.h"

#include <fmt/core.h>

#include <fstream>
#include <map>

#include "common/system.h"
#include "worker/reproduce/commands.h"
#include "worker/reproduce/readme.h"
#include "worker/reproduce/tables.h"

namespace tunefarm {
namespace {

void require_source(const Reproduction& trial) {
  std::string cause = trial.problem.why_no_source;
  if (trial.device.is_replay() || trial.device.backend == kImportBackend) {
    cause = "its result comes from a recording";
  } else if (cause.empty() && !trial.problem.commands && trial.problem.backend != "opencl" &&
             !trial.is_cuda()) {
    cause = "its kernel is neither OpenCL nor CUDA";
  }
  if (!cause.empty())
    throw InputError(fmt::format("trial {} has no source to run: {}", trial.trial_id, cause));
}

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
  const Plan variant = plan_variant(problem, sizes, trial.config, trial.device);
  std::optional<Plan> reference;
  if (problem.verified && !problem.reference_launches.empty()) {
    reference = plan_reference(problem, sizes, trial.baseline, trial.device);
  }

  make_empty_folder(folder);
  const FileWriter write = [&](const std::string& name, const std::string& contents) {
    std::filesystem::create_directories((folder / name).parent_path());
    std::ofstream file(folder / name, std::ios::binary);
    file << contents;
    file.close();
    if (!file) throw_errno(fmt::format("cannot write {}", (folder / name).string()));
  };
  if (problem.commands) return write_commands(trial, sizes, variant, write);
  const std::map<std::string, std::string> fixed_files{
#include "worker/reproduce/embedded.inc"
  };
  for (const std::string& name : {std::string("host.h"), std::string("host.c"), problem.backend + ".c"})
    write(name, fixed_files.at(name));
  write("Makefile", fixed_files.at(problem.backend + ".mk"));
  write_tables(trial, variant, reference, write);
  write("README.md", reproduction_readme(trial, sizes, variant.options));
}

}  // namespace tunefarm
