#include "app/generate.h"

#include <fstream>

#include "app/option_values.h"
#include "common/backend_traits.h"
#include "common/system.h"
#include "worker/device.h"

namespace tunefarm::app {
namespace {

// Writes the files into the folder, and returns their paths. It writes none if one of them exists.
std::vector<std::filesystem::path> write_new_files(const ProblemFiles& files,
                                                   const std::filesystem::path& folder) {
  std::error_code error;
  for (const auto& entry : files.entries()) {
    if (std::filesystem::exists(folder / entry.first, error))
      throw InputError(Place{folder / entry.first},
                       "it exists, and may have your changes; remove it, or give another --output");
  }
  std::filesystem::create_directories(folder, error);
  if (error) throw InputError(Place{folder}, "it cannot be made a folder: " + error.message());

  std::vector<std::filesystem::path> written;
  for (const auto& [path, entry] : files.entries()) {
    std::ofstream file(folder / path, std::ios::binary);
    if (!(file << *entry.contents << std::flush)) throw_errno("cannot write " + (folder / path).string());
    written.push_back(folder / path);
  }
  return written;
}

}  // namespace

Generated generate_files(const GenerateOptions& options) {
  const std::string backend =
      options.device ? DeviceId::parse(*options.device).backend : default_backend().name;
  const ProblemFiles files = files_named(options.problem, backend, options.sizes, /*as_main_size=*/true);
  if (files.entries().empty())
    throw InputError(options.problem.place(), "it is a file already, and no built-in problem");
  const Problem problem = load_problem(files, {parse_sizes(options.sizes)});

  const std::filesystem::path folder = options.output.value_or(problem.name);
  return {problem.name, folder / files.main(), write_new_files(files, folder)};
}

}  // namespace tunefarm::app
