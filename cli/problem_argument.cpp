#include "cli/problem_argument.h"

#include <fmt/format.h>

#include "cli/flag_values.h"
#include "common/text.h"
#include "kernels/builtin.h"

namespace tunefarm::cli {

std::string backend_named(const std::vector<std::string>& devices) {
  return devices.empty() ? "" : lower_case(devices[0].substr(0, devices[0].find(':')));
}

ProblemFiles files_named(const std::string& problem, const StatementFlags& statement,
                         const std::string& backend, const std::vector<std::string>& sizes,
                         bool as_main_size) {
  // Take the maximum of each size, because leading dimensions must suit all of the sizes.
  Sizes largest;
  for (const Sizes& each : parse_sizes(sizes)) {
    for (const auto& [name, size] : each) largest[name] = std::max(largest[name], size);
  }

  if (statement.text.empty()) {
    if (problem.empty()) throw InputError("PROBLEM or --statement is required; see --help");
    std::error_code missing;
    const bool is_file = problem != "gemm" && std::filesystem::is_regular_file(problem, missing);
    return find_problem(is_file ? problem : name_on(backend, problem), largest, as_main_size);
  }

  const std::string precision = lower_case(statement.precision);
  const bool is_float64 = precision == "float64" || precision == "double";
  if (!is_float64 && !precision.empty() && precision != "float32" && precision != "float")
    throw InputError(Place{"--precision"}, unknown_name("precision", precision, {"float32", "float64"}) +
                                               "; half is an attribute of a --shape");
  return kernels::generate({statement.text, fmt::to_string(fmt::join(statement.shapes, "\n")), statement.name,
                            backend_has(backend, Capability::kCppKernels), is_float64, statement.padded,
                            largest});
}

}  // namespace tunefarm::cli
