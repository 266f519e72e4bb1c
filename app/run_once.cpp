#include "app/run_once.h"

#include "app/device_settings.h"
#include "app/measuring_task.h"
#include "app/option_values.h"
#include "common/wire/convert.h"
#include "search/problem_space.h"
#include "worker/supervisor/discovery.h"
#include "worker/supervisor/executor.h"

namespace tunefarm::app {
namespace {

// Returns the device that was asked for, or else the first of the problem's back end.
ChosenDevice device_to_run_on(const RunOnceOptions& options, const Problem& problem) {
  ChosenDevice device = choose_devices({options.device.value_or(problem.backend())}).at(0);
  if (device.descriptor.is_replay()) throw InputError(Place{"--device"}, "a recording runs nothing");
  device.require_kernels();
  if (const std::optional<std::string> reason = problem.why_not_on(device.descriptor))
    throw InputError(options.problem.place(), *reason);
  if (!options.allows_mps) refuse_mps(device.spec);
  device.spec.sandbox = options.sandbox.sandbox_beside(options.store);
  return device;
}

// Returns a health check of the configuration, which launches it as seldom as any task does.
wire::Task task_of_one_run(const RunOnceOptions& options, const Problem& problem, const Config& config) {
  wire::Task task = measuring_task(problem, config,
                                   {parse_seconds(options.compile_timeout, "--compile-timeout"),
                                    parse_seconds(options.timeout, "--timeout")});
  task.set_cutoff_ms(0);
  return task;
}

}  // namespace

SingleRun run_once(const RunOnceOptions& options, const Reporter& reporter) {
  const std::vector<std::string> named(options.device ? 1 : 0, options.device.value_or(""));
  const Problem problem = load_at_one_size(options.problem, backend_named(named), options.sizes);
  if (problem.kernel() == nullptr) throw InputError(options.problem.place(), "`run` takes only kernels");
  warn_of_source(problem, reporter);
  const ChosenDevice device = device_to_run_on(options, problem);

  const Space space = space_of(problem, problem.sizes.at(0), &device.descriptor);
  const Opening opening = opening_of(problem, space);
  check_launches(problem, problem.sizes.at(0), device.descriptor, space, opening.baseline);
  const Config config = space.config_at(opening.baseline);

  Executor executor(device.spec, options.store.data_folder());
  Outcome outcome = executor.perform(task_of_one_run(options, problem, config),
                                     std::make_shared<const wire::Problem>(to_wire(problem)));
  return {config, std::move(outcome), problem.verified};
}

}  // namespace tunefarm::app
