#pragma once

#include "common/trial.h"
#include "common/wire/convert.h"
#include "problem/problem.h"

namespace tunefarm::app {

// Returns the task of measuring one configuration at the problem's first size, outside any campaign. The
// configuration is its own baseline.
inline wire::Task measuring_task(const Problem& problem, const Config& config, const TimeLimits& limits) {
  wire::Task task;
  task.set_kind(wire::Task::MEASURE);
  task.set_problem_hash(problem.hash);
  *task.add_sizes() = to_wire(problem.sizes.at(0));
  *task.add_configs() = *task.mutable_baseline() = to_wire(config);
  task.set_compile_limit_s(limits.compile_s);
  task.set_launch_limit_s(limits.launch_s);
  return task;
}

}  // namespace tunefarm::app
