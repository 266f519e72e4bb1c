#include "app/local_farm.h"

#include <fmt/format.h>

#include "common/text.h"
#include "coordinator/keyring.h"

namespace tunefarm::app {
namespace {

constexpr double kWatchSeconds = 0.25;
constexpr double kAskAgainSeconds = 2;
constexpr double kConnectSeconds = 0.003;
constexpr double kSubmitSeconds = 300;

}  // namespace

LocalFarm::LocalFarm(const std::filesystem::path& data_dir, const RedisAddress& store,
                     const std::vector<std::vector<std::string>>& worker_flags, Reporter reporter)
    : reporter_(std::move(reporter)), data_dir_(std::filesystem::absolute(data_dir)), scratch_(data_dir_) {
  const auto enrol = [keyring = Keyring(data_dir_)](RedisStore& key_list) {
    return std::pair(keyring.enrol(wire::Member::WORKER, key_list),
                     keyring.enrol(wire::Member::SUBMITTER, key_list));
  };
  RedisStore key_list(store);
  std::tie(worker_keys_, submitter_keys_) = enrol(key_list);
  service_ = std::make_unique<Service>(
      Service::Options{.store = store,
                       .prepare_store = [enrol](RedisStore& anew, const Service&) { enrol(anew); }},
      KeyPair::generate());
  for (const std::vector<std::string>& flags : worker_flags) workers_.push_back({flags, nullptr});
}

LocalFarm::~LocalFarm() {
  constexpr double kGraceSeconds = 2;
  if (connection_) {
    wire::ToCoordinator goodbye;
    goodbye.set_goodbye(true);
    connection_->send(goodbye);
  }
  for (const Worker& worker : workers_) {
    if (worker.process) worker.process->signal(SIGTERM);
  }
  const double deadline = steady_seconds() + kGraceSeconds;
  for (const Worker& worker : workers_) {
    if (worker.process) worker.process->wait(deadline - steady_seconds());
  }
}

// Connects to the store's active coordinator, and writes the workers' invitation to it. Returns true if the
// active coordinator has changed. There is no connection while that one is unreachable from this machine.
bool LocalFarm::follow_coordinator() {
  const std::optional<wire::Contact> active = service_->active();
  if (!active || active->public_key() + active->address() == followed_) return false;
  followed_ = active->public_key() + active->address();
  connection_.reset();
  const std::optional<TcpAddress> address = TcpAddress::parse(active->address());
  if (!address || (address->is_loopback() && active->host() != service_->contact().host())) {
    reporter_.warn(
        fmt::format("the store's coordinator listens only on its own machine, {}; waiting for it to end",
                    active->host()));
    return true;
  }

  // For a coordinator on this machine, try loopback first: the name that others use may not resolve here.
  std::vector<std::string> addresses{address->text()};
  if (active->host() == service_->contact().host() && address->host != "127.0.0.1") {
    addresses.insert(addresses.begin(), TcpAddress{"127.0.0.1", address->port}.text());
  }
  Invitation{addresses, active->public_key(), worker_keys_}.write(invitation_path());
  connection_ = std::make_unique<Connection>(Invitation{addresses, active->public_key(), submitter_keys_});
  follows_own_ = active->public_key() == service_->contact().public_key();
  served_at_ = steady_seconds();
  return true;
}

// Warns of lasting trouble with another process's coordinator; our own logs its store's errors itself. Throws
// if our own cannot be reached at all.
void LocalFarm::report_trouble() {
  constexpr double kQuietSeconds = 3;
  const std::optional<std::string>& trouble = connection_->trouble();
  if (!trouble) {
    served_at_ = steady_seconds();
    reported_troubles_.clear();
    return;
  }
  if (steady_seconds() - served_at_ < kQuietSeconds) return;
  if (follows_own_ && connection_->links() == 0 && trouble->ends_with("cannot be reached")) {
    throw std::runtime_error(*trouble + ", though it is our own: is the loopback interface down?");
  }
  if (!follows_own_ && reported_troubles_.insert(*trouble).second)
    reporter_.warn(fmt::format("{}; trying on", printable(*trouble)));
}

// Starts each worker that is not running. Throws if one keeps ending soon after its start.
void LocalFarm::tend_workers() {
  constexpr double kQuickSeconds = 30;
  constexpr int kMaxQuickDeaths = 5;
  for (Worker& worker : workers_) {
    if (worker.process) {
      const std::optional<int> status = worker.process->wait(0);
      if (!status) continue;
      worker.quick_deaths =
          steady_seconds() - worker.started_at < kQuickSeconds ? worker.quick_deaths + 1 : 0;
      const std::string event =
          fmt::format("the worker with {} ended with {}", worker.flags.at(0), describe_exit(*status));
      if (worker.quick_deaths > kMaxQuickDeaths) throw std::runtime_error(event + ", again and again");
      reporter_.warn(fmt::format("{}; starting another", event));
    }

    worker.started_at = steady_seconds();
    std::vector<std::string> arguments{"tunefarm",   "worker",  "--invitation", invitation_path(),
                                       "--data-dir", data_dir_, "--team",       team_};
    arguments.insert(arguments.end(), worker.flags.begin(), worker.flags.end());
    worker.process = std::make_unique<Child>(ChildOptions{.arguments = std::move(arguments)});
  }
}

wire::Progress LocalFarm::run(wire::ToCoordinator::Submit submit,
                              const std::function<void(const wire::Progress&)>& show) {
  wire::ToCoordinator submission;
  submit.set_team(team_);
  *submission.mutable_submit() = std::move(submit);
  wire::ToCoordinator watch;
  watch.set_watch(true);

  double ask_at = 0;
  while (!received_stop_signal()) {
    if (follow_coordinator()) ask_at = 0;
    if (!connection_) {
      std::this_thread::sleep_for(
          std::chrono::duration<double>(followed_.empty() ? kConnectSeconds : kWatchSeconds));
      continue;
    }
    tend_workers();
    if (steady_seconds() >= ask_at && connection_->send(watch)) ask_at = steady_seconds() + kAskAgainSeconds;

    const double wait = std::clamp(ask_at - steady_seconds(), kConnectSeconds, kWatchSeconds);
    const std::optional<wire::FromCoordinator> reply = connection_->receive(wait);
    report_trouble();
    if (!reply) continue;
    throw_if_refusal(*reply);
    if (reply->has_submit_first()) connection_->send(submission, kSubmitSeconds);
    if (!reply->has_progress()) continue;
    const wire::Progress& progress = reply->progress();
    if (progress.state() == wire::Progress::BAD_INPUT) throw InputError(progress.error());
    if (progress.state() == wire::Progress::NO_DEVICE) throw std::runtime_error(progress.error());
    show(progress);
    if (progress.state() == wire::Progress::FINISHED) return progress;
    ask_at = steady_seconds() + kWatchSeconds;
  }
  throw Interrupted(fmt::format("interrupted; the same command{} carries on from here",
                                submission.submit().fresh_token().empty() ? "" : " without --fresh"));
}

}  // namespace tunefarm::app
