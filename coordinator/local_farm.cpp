#include "coordinator/local_farm.h"

#include <fmt/core.h>
#include <spdlog/spdlog.h>

namespace tunefarm {
namespace {

constexpr double kWatchSeconds = 0.25;
constexpr double kAskAgainSeconds = 2;
constexpr double kConnectSeconds = 0.003;

}  // namespace

LocalFarm::LocalFarm(const std::filesystem::path& data_dir, const RedisAddress& store,
                     const std::vector<std::vector<std::string>>& worker_flags)
    : data_dir_(std::filesystem::absolute(data_dir)), scratch_(data_dir_) {
  RedisStore key_list(store);
  worker_keys_ = enrol("worker", wire::Member::WORKER, key_list);
  submitter_keys_ = enrol("submitter", wire::Member::SUBMITTER, key_list);
  service_ = std::make_unique<Service>(store, "tcp://127.0.0.1:*", KeyPair::generate());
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

KeyPair LocalFarm::enrol(const std::string& name, wire::Member::Role role, RedisStore& store) {
  std::filesystem::create_directories(data_dir_ / "keys");
  KeyPair keys = KeyPair::load_or_create(data_dir_ / "keys" / (name + ".key"));
  if (!store.find_member(keys.public_key)) {
    wire::Member member;
    member.set_name("local " + name);
    member.set_role(role);
    store.add_member(keys.public_key, member);
  }
  return keys;
}

// True where the active coordinator has changed.
bool LocalFarm::follow_coordinator() {
  const std::optional<wire::Contact> active = service_->active();
  if (!active || active->public_key() + active->address() == followed_) return false;
  followed_ = active->public_key() + active->address();
  connection_.reset();
  if (active->host() != service_->host()) {
    spdlog::warn("the store's coordinator listens only on its own machine, {}; waiting for it to end",
                 active->host());
    return true;
  }
  Invitation{active->address(), active->public_key(), worker_keys_}.write(invitation_path());
  connection_ =
      std::make_unique<Connection>(Invitation{active->address(), active->public_key(), submitter_keys_});
  return true;
}

void LocalFarm::tend_workers() {
  constexpr double kQuickSeconds = 30;
  constexpr int kMostQuickDeaths = 5;
  for (Worker& worker : workers_) {
    if (worker.process) {
      const std::optional<int> status = worker.process->wait(0);
      if (!status) continue;
      worker.quick_deaths =
          steady_seconds() - worker.started_at < kQuickSeconds ? worker.quick_deaths + 1 : 0;
      const std::string event =
          fmt::format("the worker with {} ended with {}", worker.flags.at(0), describe_exit(*status));
      if (worker.quick_deaths > kMostQuickDeaths) throw std::runtime_error(event + ", again and again");
      spdlog::warn("{}; starting another", event);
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
  while (stop_signal() == 0) {
    if (follow_coordinator()) ask_at = 0;
    if (!connection_) {
      std::this_thread::sleep_for(
          std::chrono::duration<double>(followed_.empty() ? kConnectSeconds : kWatchSeconds));
      continue;
    }
    if (connection_->turned_away()) {
      throw std::runtime_error("the coordinator does not accept this data folder's key");
    }
    tend_workers();
    if (steady_seconds() >= ask_at && connection_->send(watch)) ask_at = steady_seconds() + kAskAgainSeconds;

    const double wait = std::clamp(ask_at - steady_seconds(), kConnectSeconds, kWatchSeconds);
    const std::optional<wire::FromCoordinator> reply = connection_->receive(wait);
    if (!reply) continue;
    if (reply->has_refusal()) throw std::runtime_error("the coordinator refuses: " + reply->refusal());
    if (reply->has_submit_first()) connection_->send(submission);
    if (!reply->has_progress()) continue;
    const wire::Progress& progress = reply->progress();
    if (progress.state() == wire::Progress::BAD_INPUT) throw InputError(progress.error());
    show(progress);
    if (progress.state() == wire::Progress::FINISHED) return progress;
    ask_at = steady_seconds() + kWatchSeconds;
  }
  throw Interrupted(!submission.submit().fresh_token().empty());
}

}  // namespace tunefarm
