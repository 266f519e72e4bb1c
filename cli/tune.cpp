#include <spdlog/spdlog.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/layout_view.h"
#include "cli/output_file.h"
#include "cli/progress.h"
#include "cli/results.h"
#include "cli/submission.h"
#include "common/wire/convert.h"
#include "coordinator/local_farm.h"
#include "coordinator/request.h"
#include "db/run_report.h"
#include "search/search.h"
#include "worker/supervisor/compiler_pool.h"

namespace tunefarm::cli {

namespace {

// Returns how many workers to start for a device. On a CPU or a simulated device, workers compile and check
// in parallel, each with its own buffers, so cores and memory limit their number. The `simulated` devices
// share the cores between them.
size_t workers_for(const ChosenDevice& device, const TuneFlags& flags, const Problem& problem,
                   size_t simulated) {
  constexpr double kCopiesOfABuffer = 4;
  if (flags.workers > 0) return flags.workers;
  const bool has_nothing_to_build =
      problem.graph || (problem.commands && problem.commands->variant.build.empty());
  if (has_nothing_to_build || device.descriptor.is_replay() ||
      (device.descriptor.type != "cpu" && !device.descriptor.is_simulated()))
    return 1;

  double bytes = 1;
  for (const Sizes& sizes : problem.sizes) {
    double at_size = 0;
    for (const Argument& argument : problem.arguments) {
      if (argument.is_shared())
        at_size += argument.count.number(scope_of(sizes, {}, device.descriptor.scope())) *
                   static_cast<double>(traits_of(argument.type).bytes);
    }
    bytes = std::max(bytes, at_size);
  }

  const double half_of_memory = static_cast<double>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)) / 2;
  const size_t useful = std::min({size_t{flags.compilers.value_or(CompilerPool::usual_size())},
                                  static_cast<size_t>(half_of_memory / (kCopiesOfABuffer * bytes)),
                                  flags.budget.value_or(SIZE_MAX),
                                  find_strategy(flags.strategy).adaptive ? flags.window : SIZE_MAX});
  return std::max<size_t>(device.descriptor.is_simulated() ? useful / simulated : useful, 1);
}

// Returns the command-line flags of each worker process.
std::vector<std::vector<std::string>> worker_flags_for(const std::vector<ChosenDevice>& devices,
                                                       const TuneFlags& flags, const Problem& problem,
                                                       const std::filesystem::path& scratch) {
  std::vector<std::vector<std::string>> all;
  const auto simulated = std::ranges::count_if(
      devices, [](const ChosenDevice& device) { return device.descriptor.is_simulated(); });
  for (const ChosenDevice& device : devices) {
    DeviceSpec spec = device.spec;
    spec.replay.delay = flags.replay_delay;
    if (!flags.replay_noise.empty()) spec.replay.noise = flags.replay_noise;
    if (flags.memory_limit > 0) spec.memory_limit_bytes = flags.memory_limit;
    std::vector<std::string> words = spec.flags();
    words.push_back("--references=" + (scratch / std::to_string(all.size())).string());
    if (flags.allows_commands) words.emplace_back("--allow-commands");
    words.push_back("--device-class=" + device.descriptor.device_class());
    all.insert(all.end(), workers_for(device, flags, problem, static_cast<size_t>(simulated)), words);
  }
  const size_t compilers =
      (flags.compilers.value_or(CompilerPool::usual_size()) + all.size() - 1) / all.size();
  for (std::vector<std::string>& words : all) words.push_back("--compilers=" + std::to_string(compilers));
  return all;
}

void deliver_module(const TuneFlags& flags, const Problem& problem, const RunReport& report) {
  if (!flags.output.empty()) {
    write_output(flags.output, LayoutView(problem, report.device, report.standings.at(0).config).module());
  } else if (!flags.json) {
    spdlog::info("--output FILE writes the module with these layouts");
  }
}

}  // namespace

int run_tune(const TuneFlags& flags) {
  const double began_at = steady_seconds();
  std::vector<ChosenDevice> devices = choose_devices(flags.devices, flags.model);
  for (ChosenDevice& device : devices) {
    if (device.recording && !flags.replay_noise.empty()) device.descriptor = with_noise(device.descriptor);
  }

  std::optional<StoreAccess> access;  // opened on first use, so that bad input starts no server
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

  devices = suited_to(submission.problem, devices);
  const auto runs_commands = [](const ChosenDevice& device) {
    return device.descriptor.backend == kCommandBackend;
  };
  if (submission.problem.commands && std::ranges::any_of(devices, runs_commands) && !flags.allows_commands) {
    throw InputError(Place{flags.problem},
                     "it names programs, which would run with your rights; give --allow-commands");
  }
  for (const ChosenDevice& device : devices) check_device_can_run(submission.problem, device.descriptor);
  warn_of_recordings(devices);
  if (!flags.output.empty() && (!submission.problem.graph || devices.size() > 1))
    throw InputError(Place{"--output"},
                     "it takes an HLO module that is tuned on one device; `tunefarm export` writes all else");

  warn_of_takeover(submission.problem, open_store());
  warn_unless_durable(*access);
  catch_stop_signals();
  const ScratchFolder references(flags.store.data_folder());
  const auto worker_flags = worker_flags_for(devices, flags, submission.problem, references.path());
  const double ready_at = steady_seconds();

  wire::Progress end;
  {
    LocalFarm farm(flags.store.data_folder(), access->address(), worker_flags);
    ProgressDisplay display(flags.progress_as_json);
    end = farm.run(std::move(submission.message),
                   [&](const wire::Progress& progress) { display.show(progress); });
  }

  const WallClock wall_clock(end, worker_flags.size(), ready_at - began_at, steady_seconds() - ready_at);
  const int code =
      print_results(end, submission.problem, store.emplace(access->address()), flags.store.data_folder(),
                    flags.json, flags.profile ? &wall_clock : nullptr);
  if (code == 0 && submission.problem.graph)
    deliver_module(flags, submission.problem, read_report(*store, end.runs(0)));
  return code;
}

}  // namespace tunefarm::cli
