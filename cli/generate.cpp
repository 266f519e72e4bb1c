#include <fmt/core.h>

#include <fstream>

#include "cli/flag_values.h"
#include "cli/problem_argument.h"
#include "kernels/builtin.h"
#include "views/json.h"
#include "worker/device.h"

namespace tunefarm::cli {

int run_generate(const GenerateFlags& flags) {
  if (flags.list) {
    fmt::print("{}", supported_list());
    return 0;
  }

  const std::string backend = flags.device.empty() ? "" : DeviceId::parse(flags.device).backend;
  const ProblemFiles files =
      files_named(flags.problem, flags.statement, backend, flags.sizes, /*as_main_size=*/true);
  if (files.entries().empty())
    throw InputError(Place{flags.problem}, "it is a file already, and no built-in problem");
  const Problem problem = load_problem(files, {parse_sizes(flags.sizes)});

  const std::filesystem::path folder = flags.output.empty() ? problem.name : flags.output;
  std::error_code error;
  for (const auto& entry : files.entries()) {
    if (std::filesystem::exists(folder / entry.first, error))
      throw InputError(Place{folder / entry.first},
                       "it exists, and may have your changes; remove it, or give another --output");
  }
  std::filesystem::create_directories(folder, error);
  if (error) throw InputError(Place{folder}, "it cannot be made a folder: " + error.message());

  Json written = Json::array();
  for (const auto& [path, entry] : files.entries()) {
    std::ofstream file(folder / path, std::ios::binary);
    if (!(file << *entry.contents << std::flush)) throw_errno("cannot write " + (folder / path).string());
    written.push_back(folder / path);
  }

  if (flags.json) {
    print_json({{"problem", problem.name}, {"file", folder / files.main()}, {"files", written}});
  } else {
    fmt::print("{}\n", (folder / files.main()).string());
  }
  return 0;
}

}  // namespace tunefarm::cli
