#pragma once

#include <functional>

#include "common/wire/convert.h"
#include "worker/phases.h"

namespace tunefarm::sim {

// Returns an answer with the outcome of each of the task's configurations, or only that of the first which
// fails.
inline wire::Answer answer_each(const wire::Task& task, PhaseReporter& phases,
                                const std::function<Outcome(const Config&)>& outcome_of) {
  wire::Answer answer;
  for (int config = 0; config < task.configs_size(); ++config) {
    phases.set_subject(static_cast<size_t>(config), {});
    const Outcome outcome = outcome_of(config_from(task.configs(config)));
    if (!outcome.ok()) answer.clear_outcomes();
    *answer.add_outcomes() = to_wire(outcome);
    if (outcome.ok()) continue;
    answer.set_failed_config(static_cast<uint32_t>(config));
    break;
  }
  return answer;
}

}  // namespace tunefarm::sim
