#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <cmath>
#include <set>
#include <thread>

#include "cli/commands.h"
#include "cli/flag_values.h"
#include "cli/progress.h"
#include "cli/results.h"
#include "cli/submission.h"
#include "common/text.h"
#include "common/wire/convert.h"
#include "coordinator/client.h"
#include "views/json.h"
#include "views/lab_view.h"

namespace tunefarm::cli {
namespace {

using wire::Progress;

// Builds the submission and its device selection. A --device that is a bare back end selects the fleet's
// devices of that kind; any other names a device of this machine.
Submission order_of(const SubmitFlags& flags, const std::function<StoreReader&()>& store) {
  wire::Selection selection;
  std::vector<std::string> named;
  for (const std::string& device : flags.tune.devices) {
    if (const std::string kind = lower_case(device); std::ranges::count(kinds_of_device(), kind) > 0) {
      selection.add_backends(kind);
    } else {
      named.push_back(device);
    }
  }
  for (const std::string& type : flags.types) parse_type(type);
  const bool model_names_recording =
      flags.models.size() == 1 && std::ranges::any_of(named, [](const std::string& name) {
        return DeviceId::parse(name).backend == kReplayBackend;
      });
  selection.mutable_vendors()->Add(flags.vendors.begin(), flags.vendors.end());
  selection.mutable_types()->Add(flags.types.begin(), flags.types.end());
  selection.mutable_generations()->Add(flags.generations.begin(), flags.generations.end());
  if (!model_names_recording) selection.mutable_models()->Add(flags.models.begin(), flags.models.end());

  Submission submission(flags.tune,
                        named.empty() ? std::vector<ChosenDevice>()
                                      : choose_devices(named, model_names_recording ? flags.models[0] : ""),
                        store);
  wire::Order& order = *submission.message.mutable_order();
  if (named.empty() || selection.ByteSizeLong() > 0) *order.mutable_selection() = selection;
  if (flags.follow && !order.has_selection()) {
    throw InputError(Place{"--follow"}, "it takes classes that join later, but --device names them all");
  }
  order.set_follow(flags.follow);
  if (flags.priority) order.set_priority(*flags.priority);
  return submission;
}

// Submits a campaign to the fleet and follows its progress. It submits again if a new coordinator asks for
// it.
class CampaignWatcher {
 public:
  CampaignWatcher(Client& client, const wire::ToCoordinator::Submit& order) : client_(client) {
    *submission_.mutable_submit() = order;
    take(client_.ask(submission_).progress());
    for (const wire::Device& device : order.search().devices())
      awaited_.insert(from_wire(device).device_class());
  }

  [[nodiscard]] const Progress& progress() const { return progress_; }

  // Pauses, with exponential backoff, and then fetches the campaign's progress.
  void look_again(double patience_s) {
    constexpr double kLongestPauseSeconds = 0.25;
    pause_s_ = std::min(2 * pause_s_, kLongestPauseSeconds);
    std::this_thread::sleep_for(std::chrono::duration<double>(pause_s_));
    wire::ToCoordinator request;
    request.mutable_status()->set_campaign(progress_.campaign());
    request.mutable_status()->set_submission(submission_.submit().budget().submission());
    const wire::FromCoordinator reply = client_.ask(request, patience_s);
    take(reply.has_submit_first() ? client_.ask(submission_, patience_s).progress() : reply.progress());
  }

  // Returns whether there is nothing left to wait for. The device classes that were present at the start are
  // awaited even when they have no workers; later ones only while they have some.
  [[nodiscard]] bool is_over() const {
    if (has_ended(progress_)) return true;
    return !progress_.gathering() && !progress_.preparing() && !awaited_.empty() &&
           std::ranges::none_of(progress_.runs(), [&](const Progress::Run& run) {
             if (run.cross_device()) return run.workers() > 0;
             return !run.finished() &&
                    (run.workers() > 0 || awaited_.contains(from_wire(run.device()).device_class()));
           });
  }

  void say_what_it_waits_for() {
    constexpr double kQuietSeconds = 3;  // workers take a moment to find a new coordinator
    const std::string now = what_it_waits_for(progress_);
    waits_since_ = now.empty() ? INFINITY : std::min(waits_since_, steady_seconds());
    if (!now.empty() && progress_.state() != Progress::PAUSED &&
        steady_seconds() - waits_since_ < kQuietSeconds)
      return;
    if (std::exchange(said_, now) != now && !now.empty()) spdlog::info("{}", printable(now));
  }

 private:
  void take(Progress progress) {
    if (progress.state() == Progress::BAD_INPUT) throw InputError(progress.error());
    const bool is_forming = awaited_.empty() || progress_.gathering();
    const bool all_are_away = std::ranges::none_of(progress.runs(), &Progress::Run::workers);
    progress_ = std::move(progress);
    for (const Progress::Run& run : progress_.runs()) {
      if (is_forming && (run.workers() > 0 || all_are_away))
        awaited_.insert(from_wire(run.device()).device_class());
    }
  }

  Client& client_;
  wire::ToCoordinator submission_;
  Progress progress_;
  std::set<std::string> awaited_;
  std::string said_;
  double waits_since_ = -INFINITY;  // so that the first reason to wait is logged at once
  double pause_s_ = 0.005;
};

void say_what_it_tunes(const Progress& progress) {
  std::set<std::string> classes;
  for (const Progress::Run& run : progress.runs()) {
    const Descriptor device = from_wire(run.device());
    if (!run.error().empty())
      spdlog::warn("{}", printable(fmt::format("not tuning on {}: {}", device.label(), run.error())));
    if (run.error().empty() && run.workers() > 0 && classes.insert(device.device_class()).second) {
      spdlog::info("{}", printable(fmt::format("tuning on {}, with {} worker{}", device.label(),
                                               run.workers(), run.workers() == 1 ? "" : "s")));
    }
  }
}

double patience_until(double deadline) {
  return std::max(deadline - steady_seconds(), 0.0) + Connection::kPatienceSeconds;
}

// Waits until the campaign is over or the deadline passes, prints the results, and returns the exit code. If
// the store fails while the results are read, it goes back to waiting.
int wait_for_results(CampaignWatcher& watcher, Client& client, const Problem& problem, double deadline,
                     const TuneFlags& flags) {
  for (;; watcher.look_again(patience_until(deadline))) {
    for (ProgressDisplay display(flags.progress_as_json); !watcher.is_over() && steady_seconds() < deadline;
         watcher.look_again(patience_until(deadline))) {
      watcher.say_what_it_waits_for();
      display.show(watcher.progress());
    }
    try {
      const bool is_cancelled = watcher.progress().state() == Progress::CANCELLED;
      const int exit_code =
          print_results(watcher.progress(), problem, client, flags.store.data_folder(), flags.json);
      if (is_cancelled) spdlog::error("the campaign was cancelled");
      if (!watcher.is_over())
        spdlog::warn("the deadline has passed; campaign {} goes on", watcher.progress().campaign());
      return is_cancelled ? 1 : exit_code;
    } catch (const StoreError& error) {
      spdlog::warn("{}; waiting on", printable(error.what()));
    }
  }
}

}  // namespace

int run_submit(const SubmitFlags& flags) {
  const double deadline =
      flags.deadline.empty() ? INFINITY : steady_seconds() + seconds_until(flags.deadline, "--deadline");
  if (flags.tune.workers > 1 || !flags.tune.replay_noise.empty() || flags.tune.replay_delay != 0 ||
      flags.tune.memory_limit != 0 || flags.tune.compilers) {
    spdlog::warn(
        "--workers, --compilers, --replay-delay, --replay-noise and --memory-limit do nothing here; give "
        "them to `worker`");
  }

  std::optional<Client> connected;  // only once the input is known to be good
  const auto connect = [&]() -> Client& {
    return connected ? *connected
                     : connected.emplace(find_coordinator(flags.tune.store, wire::Member::SUBMITTER));
  };
  const Submission submission = order_of(flags, connect);
  Client& client = connect();
  warn_of_takeover(submission.problem, client);
  CampaignWatcher watcher(client, submission.message);
  const std::string campaign = watcher.progress().campaign();
  if (flags.tune.progress_as_json) ProgressDisplay::print_as_json(watcher.progress(), "submitted");
  if (submission.problem.commands && watcher.progress().runs().empty())
    spdlog::info("only a worker with --allow-commands takes this problem");

  const bool waits = flags.wait || !flags.deadline.empty();
  catch_stop_signals();
  try {
    while (watcher.progress().preparing() && steady_seconds() < deadline)
      watcher.look_again(waits ? patience_until(deadline) : Client::kPatienceSeconds);
    say_what_it_tunes(watcher.progress());
    watcher.say_what_it_waits_for();
    if (waits) return wait_for_results(watcher, client, submission.problem, deadline, flags.tune);
  } catch (const Interrupted&) {
    throw Interrupted(fmt::format("interrupted; the campaign goes on until `tunefarm cancel {}`", campaign));
  }

  if (flags.tune.json) {
    print_json(campaign_json(watcher.progress()));
  } else {
    fmt::print("{}\n", campaign);
  }
  return 0;
}

}  // namespace tunefarm::cli
