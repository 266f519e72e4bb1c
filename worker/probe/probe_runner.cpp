#include "worker/probe/probe_runner.h"

#include <fmt/format.h>

#include <bit>

#include "common/invariant.h"
#include "common/wire/convert.h"

namespace tunefarm::probe {
namespace {

constexpr const char* kKernels =
#include "worker/probe/kernels.inc"
    ;

// Returns an unverified problem that launches the experiment's kernel once.
Problem problem_for(const Experiment& experiment, const Descriptor& device) {
  const BackendTraits* backend =
      device.is_simulated() ? &backend_with(Capability::kSimulation) : find_backend_traits(device.backend);
  ensure(backend != nullptr, "the probe is given a device that runs kernels");
  const std::string source = "probe" + backend->source_ending;
  Sizes macros = experiment.macros;
  macros.insert({{"CUDA", backend->has(Capability::kInlinePtx) ? 1 : 0}, {"WIDTH", 1}});
  std::string defines;
  for (const auto& [name, value] : macros) defines += fmt::format("{} = {}\n", name, value);
  ProblemFiles files("", "probe.toml");
  files.add(source, kKernels);
  files.add("probe.toml", fmt::format(R"(source = "{}"
[defines]
{}
[arguments]
a = {{ type = "int32", value = {} }}
b = {{ type = "int32", value = {} }}
data = {{ type = "int32", count = {}, access = "read", fill = 0 }}
out = {{ type = "float32", count = 1024, access = "scratch" }}
[[launch]]
kernel = "probe"
arguments = ["a", "b", "data", "out"]
groups = [{}]
local = [{}]
)",
                                      source, defines, experiment.a, experiment.b, experiment.data_bytes / 4,
                                      experiment.groups, experiment.items));
  return load_problem(std::move(files), {.verify = false});
}

}  // namespace

ProbeRunner::ProbeRunner(ChosenDevice device, const std::filesystem::path& data_dir)
    : device_(std::move(device)),
      executor_(device_.spec, data_dir),
      launch_ms_(whole_ms({{{"NOTHING", 1}}})) {}

int64_t ProbeRunner::group_items() const {
  constexpr int64_t kUsual = 256;
  return static_cast<int64_t>(
      std::bit_floor(static_cast<uint64_t>(std::min(kUsual, device().limits.max_group_size))));
}

double ProbeRunner::time_ms(const Experiment& experiment) {
  constexpr double kMinShare = 0.1;  // where noise would leave nothing
  const double whole = whole_ms(experiment);
  return std::max(whole - launch_ms_, kMinShare * whole);
}

double ProbeRunner::whole_ms(const Experiment& experiment) {
  const Problem problem = problem_for(experiment, device());
  wire::Task task;
  task.set_kind(wire::Task::MEASURE);
  task.set_problem_hash(problem.hash);
  task.add_sizes();
  task.add_configs();
  task.set_compile_limit_s(TimeLimits().compile_s);
  task.set_launch_limit_s(TimeLimits().launch_s);
  const Outcome outcome =
      executor_.perform(std::move(task), std::make_shared<const wire::Problem>(to_wire(problem)));
  if (!outcome.ok()) {
    throw std::runtime_error(fmt::format("the probe's kernel {} gives {}: {}", to_string(experiment.macros),
                                         to_string(outcome.status), outcome.evidence));
  }
  return outcome.timing->time_ms;
}

}  // namespace tunefarm::probe
