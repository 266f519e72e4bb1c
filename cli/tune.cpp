#include "cli/commands.h"
#include "cli/progress.h"
#include "cli/results.h"
#include "cli/submission.h"
#include "common/wire/convert.h"
#include "coordinator/local_farm.h"
#include "worker/compiler_pool.h"

namespace tunefarm::cli {

int run_tune(const TuneFlags& flags) {
  std::vector<ChosenDevice> devices = choose_devices(flags.devices, flags.model);
  std::optional<StoreAccess> access;  // not started for bad input
  std::optional<RedisStore> store;
  const auto open_store = [&]() -> StoreReader& {
    return store ? *store : store.emplace(access.emplace(flags.store).address());
  };
  Submission submission(flags, devices, open_store);
  if (devices.empty()) {
    devices = choose_devices({backend_for(submission.problem)});
    if (flags.recheck) {
      submission = Submission(flags, devices, open_store);  // at this model's sizes alone
    } else {
      *submission.message.mutable_search()->add_devices() = to_wire(devices[0].descriptor);
    }
  }
  const size_t processes = devices.size() * flags.workers;
  const size_t compilers = (flags.compilers.value_or(CompilerPool::usual_size()) + processes - 1) / processes;
  warn_of_recordings(devices);
  std::vector<std::vector<std::string>> worker_flags;
  for (ChosenDevice& device : devices) {
    device.spec.replay_delay = flags.replay_delay;
    device.spec.memory_limit = flags.memory_limit;
    std::vector<std::string> words = device.spec.flags();
    words.push_back("--device-class=" + device.descriptor.device_class());
    words.push_back("--compilers=" + std::to_string(compilers));
    worker_flags.insert(worker_flags.end(), flags.workers, words);
  }

  if (!access) access.emplace(flags.store);
  warn_unless_durable(*access);
  catch_stop_signals();
  wire::Progress end;
  {
    LocalFarm farm(flags.store.data_folder(), access->address(), worker_flags);
    ProgressDisplay display;
    end = farm.run(std::move(submission.message),
                   [&](const wire::Progress& progress) { display.show(progress); });
  }
  return print_results(end, submission.problem, store.emplace(access->address()), flags.json);
}

}  // namespace tunefarm::cli
