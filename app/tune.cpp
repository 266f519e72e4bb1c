#include "app/tune.h"

#include "app/answers.h"
#include "app/builtin_backend.h"
#include "app/layout_comparison.h"
#include "app/local_farm.h"
#include "app/local_workers.h"
#include "app/output_file.h"
#include "app/store_access.h"
#include "app/submission.h"
#include "common/wire/convert.h"
#include "coordinator/request.h"
#include "worker/supervisor/executor.h"

namespace tunefarm::app {
namespace {

std::vector<ChosenDevice> devices_named_by(const TuneOptions& options) {
  std::vector<ChosenDevice> devices = choose_devices(options.devices, options.model);
  for (ChosenDevice& device : devices) {
    if (device.recordings && options.settings.replay_noise) device.descriptor = with_noise(device.descriptor);
  }
  return devices;
}

// Builds the submission. If `devices` is empty, it gains the device that the problem asks for.
Submission submission_for(const TuneOptions& options, std::vector<ChosenDevice>& devices,
                          const std::function<StoreReader&()>& store, const Reporter& reporter) {
  // A built-in problem goes to a vendor's back end unless a device is named. A recheck instead keeps to the
  // back end of the stored results.
  const bool may_choose_backend = devices.empty() && !options.recheck;
  if (const auto card = may_choose_backend ? vendors_card_for(options.problem) : std::nullopt) {
    TuneOptions on_card = options;
    on_card.devices = {card->spec.id.text};
    devices = {*card};
    return {on_card, devices, store, reporter};
  }

  Submission submission(options, devices, store, reporter);
  if (!devices.empty()) return submission;

  devices = choose_devices({backend_for(submission.problem)});
  // A recheck is planned again, so that it has only the sizes of this device's model.
  if (options.recheck) return {options, devices, store, reporter};
  *submission.message.mutable_search()->add_devices() = to_wire(devices[0].descriptor);
  return submission;
}

// Throws if the problem cannot be tuned on these devices as the options ask.
void check_can_tune(const TuneOptions& options, const Problem& problem,
                    const std::vector<ChosenDevice>& devices, const Reporter& reporter) {
  const auto runs_commands = [](const ChosenDevice& device) {
    return device.descriptor.backend == kCommandBackend;
  };
  if (problem.runs_programs() && std::ranges::any_of(devices, runs_commands) && !options.allows_commands)
    throw commands_not_allowed(options.problem.place());
  for (const ChosenDevice& device : devices) require_tunable_on(problem, device.descriptor);
  // A mistake in the sandbox's flags is reported here, as the workers would only fail and restart.
  std::ignore = options.sandbox.sandbox_beside(options.store);
  warn_of_recordings(devices, reporter);
  if (options.output && (!problem.module() || devices.size() > 1))
    throw InputError(Place{"--output"},
                     "it takes an HLO module that is tuned on one device; `tunefarm export` writes all else");
}

// Throws if a card is shared in a way that rules out tuning. An exclusive one is opened once, so that the
// command itself says where another process holds it.
void check_cards(const TuneOptions& options, const std::vector<ChosenDevice>& devices) {
  for (const ChosenDevice& device : devices) {
    if (!options.settings.allows_mps) refuse_mps(device.spec);
    if (device.spec.has_card_in(CardMode::kExclusive))
      Executor(device.spec, options.store.data_folder()).await_device();
  }
}

}  // namespace

CampaignResults tune(const TuneOptions& options, const Reporter& reporter, const ProgressListener& listener) {
  const double began_at = steady_seconds();
  // The store is opened on first use, so that bad input starts no server.
  std::optional<StoreAccess> access;
  std::optional<RedisStore> store;
  const auto open_store = [&]() -> StoreReader& {
    return store ? *store : store.emplace(access.emplace(options.store, reporter).address());
  };

  std::vector<ChosenDevice> devices = devices_named_by(options);
  Submission submission = submission_for(options, devices, open_store, reporter);
  const Problem& problem = submission.problem;
  devices = suited_to(problem, devices);
  check_can_tune(options, problem, devices, reporter);
  check_cards(options, devices);
  warn_of_takeover(problem, open_store(), reporter);
  warn_unless_durable(*access, reporter);
  const LogLengths before = log_lengths_of(problem, open_store());

  catch_stop_signals();
  const std::filesystem::path data_dir = options.store.data_folder();
  const ScratchFolder shared_folder(data_dir);
  const auto worker_flags = worker_flags_for(devices, options, problem, shared_folder.path());
  const double ready_at = steady_seconds();
  wire::Progress end;
  {
    LocalFarm farm(data_dir, access->address(), worker_flags, reporter);
    end = farm.run(std::move(submission.message), listener.on_update);
    listener.on_end();
  }
  const double lasted_s = steady_seconds() - ready_at;

  // The results are read over a new connection, as the server may have restarted meanwhile.
  CampaignResults results =
      read_results(end, problem, before, store.emplace(access->address()), data_dir, reporter);
  if (problem.tensors() != nullptr) renew_answers(options.store, *store, {problem.name}, reporter);
  if (options.reports_wall_clock)
    results.wall_clock = wall_clock_of(end, worker_flags.size(), ready_at - began_at, lasted_s);
  return results;
}

void write_tuned_module(const CampaignResults& results, const std::filesystem::path& path) {
  const RunReport& report = results.runs.at(0).report;
  write_output(path, module_with_layouts(results.problem, report.device, report.standings.at(0).config));
}

}  // namespace tunefarm::app
