#include "app/submit.h"

#include <fmt/format.h>

#include <cmath>
#include <set>

#include "app/answers.h"
#include "app/builtin_backend.h"
#include "app/campaign_watcher.h"
#include "app/store_access.h"
#include "app/submission.h"
#include "common/hardware/identity.h"
#include "common/text.h"
#include "common/wire/convert.h"

namespace tunefarm::app {
namespace {

// Builds the submission and its device selection. A --device that is a bare back end selects the fleet's
// devices of that kind; any other names a device of this machine.
Submission order_of(const SubmitOptions& options, const std::function<Client&()>& client,
                    const Reporter& reporter) {
  wire::Selection selection;
  std::vector<std::string> named;
  for (const std::string& device : options.tune.devices) {
    if (const std::string kind = lower_case(device); std::ranges::count(kinds_of_device(), kind) > 0) {
      selection.add_backends(kind);
    } else {
      named.push_back(device);
    }
  }
  for (const std::string& type : options.types) type_called(type);
  const bool model_names_recording =
      options.models.size() == 1 && std::ranges::any_of(named, [](const std::string& name) {
        return DeviceId::parse(name).backend == kReplayBackend;
      });
  selection.mutable_vendors()->Add(options.vendors.begin(), options.vendors.end());
  selection.mutable_types()->Add(options.types.begin(), options.types.end());
  selection.mutable_generations()->Add(options.generations.begin(), options.generations.end());
  if (!model_names_recording) selection.mutable_models()->Add(options.models.begin(), options.models.end());

  Submission submission(
      options.tune,
      named.empty()
          ? std::vector<ChosenDevice>()
          : choose_devices(named, model_names_recording ? unless_empty(options.models[0]) : std::nullopt),
      client, reporter);
  if (std::optional<Submission> ported =
          for_vendors_backend(submission, options.tune, selection, client, reporter))
    submission = std::move(*ported);
  wire::Order& order = *submission.message.mutable_order();
  if (named.empty() || selection.ByteSizeLong() > 0) *order.mutable_selection() = selection;
  if (options.follow && !order.has_selection()) {
    throw InputError(Place{"--follow"}, "it takes classes that join later, but --device names them all");
  }
  order.set_follow(options.follow);
  if (options.priority) order.set_priority(*options.priority);
  return submission;
}

void say_what_it_tunes(const wire::Progress& progress, const Reporter& reporter) {
  std::set<std::string> classes;
  for (const wire::Progress::Run& run : progress.runs()) {
    const Descriptor device = from_wire(run.device());
    if (!run.error().empty())
      reporter.warn(printable(fmt::format("not tuning on {}: {}", device.label(), run.error())));
    if (run.error().empty() && run.workers() > 0 && classes.insert(device.device_class()).second) {
      reporter.info(printable(fmt::format("tuning on {}, with {} worker{}", device.label(), run.workers(),
                                          run.workers() == 1 ? "" : "s")));
    }
  }
}

double patience_until(double deadline) {
  return std::max(deadline - steady_seconds(), 0.0) + Connection::kPatienceSeconds;
}

// Waits until the campaign is over or the deadline passes, and reads the results. If the store fails while
// they are read, it goes back to waiting.
Submitted wait_for_results(CampaignWatcher& watcher, double deadline,
                           const std::function<CampaignResults()>& read, const Reporter& reporter,
                           const ProgressListener& listener) {
  while (true) {
    while (!watcher.is_over() && steady_seconds() < deadline) {
      watcher.say_what_it_waits_for(reporter);
      listener.on_update(watcher.progress());
      watcher.look_again(patience_until(deadline));
    }
    listener.on_end();
    try {
      return {.progress = watcher.progress(), .results = read(), .has_passed_deadline = !watcher.is_over()};
    } catch (const StoreError& error) {
      reporter.warn(fmt::format("{}; waiting on", printable(error.what())));
    }
    watcher.look_again(patience_until(deadline));
  }
}

void warn_of_worker_options(const TuneOptions& options, const Reporter& reporter) {
  const DeviceSettings& settings = options.settings;
  if (settings.workers.value_or(1) > 1 || settings.replay_noise || settings.replay_delay != 0 ||
      settings.memory_limit || options.compilers) {
    reporter.warn(
        "--workers, --compilers, --replay-delay, --replay-noise and --memory-limit do nothing here; give "
        "them to `worker`");
  }
}

}  // namespace

Submitted submit(const SubmitOptions& options, const Reporter& reporter, const ProgressListener& listener) {
  const double deadline =
      options.deadline ? steady_seconds() + seconds_until(*options.deadline, "--deadline") : INFINITY;
  warn_of_worker_options(options.tune, reporter);
  // The coordinator is contacted on first use, so that bad input is reported without one.
  std::optional<Client> connected;
  const auto connect = [&]() -> Client& {
    return connected ? *connected
                     : connected.emplace(
                           find_coordinator(options.tune.store, wire::Member::SUBMITTER, reporter), reporter);
  };
  const Submission submission = order_of(options, connect, reporter);
  Client& client = connect();
  warn_of_takeover(submission.problem, client, reporter);

  const bool waits = options.wait || options.deadline;
  const LogLengths before = waits ? log_lengths_of(submission.problem, client) : LogLengths();
  CampaignWatcher watcher(client, submission.message);
  const std::string campaign = watcher.progress().campaign();
  listener.on_submitted(watcher.progress());
  if (submission.problem.runs_programs() && watcher.progress().runs().empty())
    reporter.info("only a worker with --allow-commands takes this problem");

  const auto read = [&] {
    if (submission.problem.tensors() != nullptr)
      renew_answers(options.tune.store, client, {submission.problem.name}, reporter);
    return read_results(watcher.progress(), submission.problem, before, client,
                        options.tune.store.data_folder(), reporter);
  };
  catch_stop_signals();
  try {
    while (watcher.progress().preparing() && steady_seconds() < deadline)
      watcher.look_again(waits ? patience_until(deadline) : Client::kPatienceSeconds);
    say_what_it_tunes(watcher.progress(), reporter);
    watcher.say_what_it_waits_for(reporter);
    return waits ? wait_for_results(watcher, deadline, read, reporter, listener)
                 : Submitted{watcher.progress()};
  } catch (const Interrupted&) {
    throw Interrupted(fmt::format("interrupted; the campaign goes on until `tunefarm cancel {}`", campaign));
  }
}

}  // namespace tunefarm::app
