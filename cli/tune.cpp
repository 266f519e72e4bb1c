#include <spdlog/spdlog.h>

#include "cli/commands.h"
#include "cli/flag_values.h"
#include "cli/progress.h"
#include "cli/results.h"
#include "common/wire/convert.h"
#include "coordinator/local_farm.h"
#include "kernels/builtin.h"
#include "search/search.h"
#include "worker/discovery.h"

namespace tunefarm::cli {
namespace {

constexpr uint64_t kDefaultBudget = 200;

ProblemFiles problem_files(const TuneFlags& flags, const std::vector<ChosenDevice>& devices) {
  if (!flags.problem.empty()) return find_problem(flags.problem);
  if (!devices[0].recording) throw InputError("PROBLEM is required, except on a replay device; see --help");
  return ProblemFiles::on_disk(DeviceName::parse(devices[0].spec.id).path);
}

wire::ToCoordinator::Submit submission_of(const TuneFlags& flags, const Problem& problem) {
  wire::ToCoordinator::Submit submit;
  *submit.mutable_problem() = to_wire(problem);
  submit.mutable_search()->set_strategy(find_strategy(flags.strategy).name);
  submit.mutable_search()->set_seed(flags.seed);
  submit.mutable_search()->set_window(flags.window);
  if (!flags.time.empty()) submit.set_time_budget_s(parse_seconds(flags.time, "--time"));
  submit.mutable_search()->set_warm_start(!flags.no_warm_start);
  if (flags.patience) submit.set_patience(*flags.patience);
  if (flags.budget || (flags.time.empty() && !flags.patience && flags.strategy != "exhaustive")) {
    submit.set_trial_budget(flags.budget.value_or(kDefaultBudget));
  }
  submit.set_launch_limit_s(parse_seconds(flags.timeout, "--timeout"));
  submit.set_compile_limit_s(parse_seconds(flags.compile_timeout, "--compile-timeout"));
  if (flags.fresh) submit.set_fresh_token(random_token());
  return submit;
}

}  // namespace

int run_tune(const TuneFlags& flags) {
  std::vector<ChosenDevice> devices = choose_devices(flags.devices, flags.model);
  const Problem problem =
      load_problem(problem_files(flags, devices), {parse_sizes(flags.sizes), !flags.no_verify});
  wire::ToCoordinator::Submit submit = submission_of(flags, problem);
  std::vector<std::vector<std::string>> worker_flags;
  for (ChosenDevice& device : devices) {
    device.spec.replay_delay = flags.replay_delay;
    worker_flags.insert(worker_flags.end(), flags.workers, device.spec.flags());
    *submit.mutable_search()->add_devices() = to_wire(device.descriptor);
    if (!device.recording) continue;
    for (const std::string& warning : device.recording->warnings) spdlog::warn("{}", warning);
    if (device.recording->header.device.model.empty() && flags.model.empty()) {
      spdlog::warn("{} names no device; --model does", device.spec.id);
    }
  }

  const StoreAccess access(flags.store);
  if (!access.is_private()) {
    for (const std::string& warning : RedisStore(access.address()).durability_warnings()) {
      spdlog::warn("Redis at {} could lose results: {}", access.address().label, warning);
    }
  }
  catch_stop_signals();
  wire::Progress end;
  {
    LocalFarm farm(flags.store.data_folder(), access.address(), worker_flags);
    ProgressDisplay display;
    end = farm.run(std::move(submit), [&](const wire::Progress& progress) { display.show(progress); });
  }

  RedisStore store(access.address());
  std::vector<RunReport> reports;
  for (const wire::Progress::Run& run : end.runs()) reports.push_back(read_report(store, run));
  return print_results(end.campaign(), problem, reports, flags.json);
}

}  // namespace tunefarm::cli
