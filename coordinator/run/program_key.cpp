#include "coordinator/run/program_key.h"

#include "common/hash.h"
#include "problem/plan.h"

namespace tunefarm {

std::string program_key(const RunSetup& setup, const Config& config) {
  Hasher key;
  key.add(config_key(config));
  if (setup.device.is_replay() || setup.problem.module()) return key.hex();
  try {
    if (const TensorProgram* program = setup.problem.tensors())
      return key.add(program->call_at(setup.sizes).specialization).hex();
    const Plan plan = plan_variant(setup.problem, setup.sizes, config, setup.device);
    key.add(plan.macros).add(plan.options);
    for (const BoundLaunch& launch : plan.launches) key.add(launch.spec->kernel);
    for (const std::string& word : plan.build) key.add(word);
  } catch (const InputError&) {
    // An expression fails at this size. That is reported when a task needs it.
    key.add(to_string(setup.sizes));
  }
  return key.hex();
}

}  // namespace tunefarm
