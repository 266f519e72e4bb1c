#include "app/problem_argument.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "app/option_values.h"
#include "common/backend_traits.h"
#include "common/text.h"
#include "kernels/builtin.h"
#include "problem/hlo/graph.h"
#include "problem/recording/recording_set.h"
#include "problem/source.h"

namespace tunefarm::app {
namespace {

// Returns the maximum of each size, because leading dimensions must suit all of the sizes.
Sizes largest_of(const std::vector<Sizes>& all) {
  Sizes largest;
  for (const Sizes& each : all) {
    for (const auto& [name, size] : each) largest[name] = std::max(largest[name], size);
  }
  return largest;
}

// Applies the value of --precision to a request.
void set_precision(const std::string& text, kernels::Request& request) {
  const std::string precision = lower_case(text);
  if (precision == "float64" || precision == "double") {
    request.is_float64 = true;
  } else if (precision == "tf32") {
    request.float32_products = kernels::Float32Products::kTf32;
  } else if (precision == "split") {
    request.float32_products = kernels::Float32Products::kSplit;
  } else if (precision != "float32" && precision != "float") {
    throw InputError(Place{"--precision"},
                     unknown_name("precision", precision, {"float32", "float64", "tf32", "split"}) +
                         "; half, bfloat16 and float8 are attributes of a --shape");
  }
}

}  // namespace

std::string backend_named(const std::vector<std::string>& devices) {
  return devices.empty() ? default_backend().name : lower_case(devices[0].substr(0, devices[0].find(':')));
}

ProblemFiles files_named(const ProblemArgument& argument, const std::string& backend,
                         const std::vector<std::string>& sizes, bool as_main_size) {
  const Sizes largest = largest_of(parse_sizes(sizes));
  if (argument.statement) {
    kernels::Request request{.statements = *argument.statement,
                             .shapes = fmt::to_string(fmt::join(argument.shapes, "\n")),
                             .name = argument.name,
                             .is_cuda = backend_has(backend, Capability::kCppKernels),
                             .is_padded = argument.padded,
                             .sizes = largest};
    if (argument.precision) set_precision(*argument.precision, request);
    return kernels::generate(std::move(request));
  }
  if (!argument.name_or_path) throw InputError("PROBLEM or --statement is required; see --help");
  const std::string& given = *argument.name_or_path;
  if (std::error_code missing; !is_builtin(given) && std::filesystem::is_directory(given, missing))
    return recording_files(given);
  return find_problem(means_a_file(given) ? given : name_on(backend, given), largest, as_main_size);
}

Problem load_at_one_size(const ProblemArgument& argument, const std::string& backend,
                         const std::vector<std::string>& sizes) {
  ProblemOverrides overrides;
  if (!sizes.empty()) overrides.sizes = {parse_one_size(sizes)};
  return load_problem(files_named(argument, backend, sizes), overrides);
}

void warn_of_source(const Problem& problem, const Reporter& reporter) {
  for (const std::string& warning : problem.warnings) reporter.warn(printable(warning));
  if (problem.module()) {
    for (const std::string& warning : problem.module()->graph->warnings) reporter.warn(printable(warning));
  }
  if (problem.kernel() == nullptr) return;
  const std::set<std::string> forced = macros_forced_by(problem.kernel()->source);
  for (const NamedExpression& parameter : problem.parameters) {
    if (!forced.contains(parameter.name)) continue;
    reporter.warn(fmt::format(
        "the source defines {0} itself, so that parameter has no effect on it; put #ifndef {0} around that",
        parameter.name));
  }
}

InputError commands_not_allowed(const Place& place) {
  return {place, "it names programs, which would run with your rights; give --allow-commands"};
}

}  // namespace tunefarm::app
