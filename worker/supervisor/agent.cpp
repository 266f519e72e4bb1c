#include "worker/supervisor/agent.h"

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <sys/stat.h>

#include <cmath>
#include <list>
#include <set>
#include <stop_token>

#include "common/text.h"
#include "common/wire/convert.h"
#include "worker/supervisor/builds.h"

namespace tunefarm {
namespace {

constexpr double kHeartbeatSeconds = 1;
// While something compiles, heartbeats say for how long, so that a search soon knows a straggler.
constexpr double kCompilingHeartbeatSeconds = 0.1;
constexpr double kTickSeconds = 0.1;
constexpr double kConnectSeconds = 0.005;
constexpr double kFirstTransferSeconds = 5;
constexpr double kReopenSeconds = 10;
constexpr double kQuietSeconds = 3;

// Returns the name of a device's worker. It keeps only the file name of a path, and only the first eight
// digits of a UUID.
std::string worker_name(const WorkerOptions& options, const DeviceId& id) {
  constexpr size_t kDigitsOfUuid = 8;
  if (id.backend == kReplayBackend || id.backend == kSimBackend)
    return options.name + "/" + id.backend + ":" + std::filesystem::path(id.name.value()).filename().string();
  size_t length = id.text.size();
  for (const std::string& backend : backend_names()) {
    for (const std::string& prefix : uuid_prefixes_of(backend)) {
      const size_t uuid = id.text.find(prefix);
      if (uuid != std::string::npos) length = uuid + prefix.size() + kDigitsOfUuid;
    }
  }
  return options.name + "/" + id.text.substr(0, length);
}

// Returns what is equal for the workers that share a cache of binaries. A replay's lasts only for one
// command.
std::string machine_of(const WorkerOptions& options, const DeviceId& id) {
  if (id.backend == kReplayBackend) return hash_of(options.shared_folder.string() + id.text);
  return hash_of(host_name() + std::filesystem::absolute(options.data_dir).string());
}

// Speaks to the coordinator for one device: it sends heartbeats, takes leases and builds, and returns
// their results.
class Agent {
 public:
  Agent(const WorkerOptions& options, DeviceSpec spec, CompilerPool& compilers, Crew::Seat seat)
      : options_(options),
        spec_(std::move(spec)),
        seat_(seat),
        connection_(options.coordinator),
        builds_(compilers) {
    heartbeat_.set_name(worker_name(options, spec_.id));
    heartbeat_.set_machine(machine_of(options, spec_.id));
    if (options.tune) heartbeat_.set_team(options.tune->team);
  }

  void run(const std::stop_token& stop) {
    while (!stop.stop_requested() && !should_leave()) {
      guarded([&] { tend_device(); });
      if (std::exchange(link_, connection_.links()) != connection_.links()) heartbeat_at_ = steady_seconds();
      report_compiles_soon();
      if (heartbeat_.has_device() && steady_seconds() >= heartbeat_at_) send_heartbeat();
      const int signals = received_stop_signal() ? -1 : stop_signal_fd();
      if (std::optional<wire::FromCoordinator> message =
              connection_.receive(wait_s(), {executor_ ? executor_->fd() : -1, builds_.fd(), signals})) {
        handle(*message);
      }
      report_trouble();
    }
    say_goodbye();
  }

 private:
  void log(spdlog::level::level_enum level, const std::string& text) const {
    spdlog::log(options_.tune ? spdlog::level::debug : level, "{}",
                printable(heartbeat_.name() + ": " + text));
  }

  // Returns how long to sleep until something is due. A machine may hold hundreds of agents, so none may
  // spin.
  [[nodiscard]] double wait_s() const {
    const double now = steady_seconds();
    double wait = received_stop_signal() ? kTickSeconds : kHeartbeatSeconds;
    if (heartbeat_.has_device()) {
      const double overdue_s = now - heartbeat_at_;  // while there is no link
      wait = std::min(wait, overdue_s < 0              ? -overdue_s
                            : overdue_s < kTickSeconds ? kConnectSeconds
                                                       : kTickSeconds);
    }
    return executor_ ? std::min(wait, executor_->due_at() - now) : wait;
  }

  // Returns whether to stop, after a long idle time or a signal. SIGTERM during a lease starts a drain
  // instead, unless a `tune` started the worker.
  bool should_leave() {
    if (seat_.must_leave(lease_.has_value())) return true;
    if (lease_ || builds_.is_busy()) leased_at_ = steady_seconds();
    if (options_.max_idle_s && steady_seconds() - leased_at_ > *options_.max_idle_s) {
      log(spdlog::level::info, "leaving, as it has no work");
      return true;
    }
    if (!received_stop_signal()) return false;
    if (received_stop_signal() != SIGTERM || !lease_ || options_.tune) return true;
    if (!heartbeat_.draining()) {
      log(spdlog::level::info, "finishing its trial before it leaves; SIGINT ends it at once");
      heartbeat_.set_draining(true);
      heartbeat_at_ = steady_seconds();
      leave_at_ = steady_seconds() + options_.drain_s;
    }
    return steady_seconds() > leave_at_;
  }

  void say_goodbye() {
    wire::ToCoordinator goodbye;
    goodbye.set_goodbye(true);
    connection_.send(goodbye);
  }

  // Runs the action, and reports a fault to the coordinator. A device that fails stays visible to the lab's
  // owner, and is reopened at intervals. The worker of a `tune` rethrows instead.
  template <class Action>
  void guarded(const Action& action) {
    try {
      action();
    } catch (const TaskFault& fault) {
      if (options_.tune) throw;
      executor_->abandon();
      wire::Answer answer;
      answer.set_problem_fault(fault.what());
      send_result(std::move(answer));
    } catch (const std::runtime_error& fault) {
      if (options_.tune) throw;
      if (heartbeat_.device_fault() != fault.what()) log(spdlog::level::err, fault.what());
      heartbeat_.set_device_fault(fault.what());
      if (executor_) executor_->forget_references();
      executor_.reset();
      builds_.clear();
      drop_lease();
      heartbeat_at_ = steady_seconds();
      open_at_ = steady_seconds() + kReopenSeconds;
    }
  }

  // Opens the device when that is due, and sends a finished task's result. Once the device has opened, it
  // describes it in the heartbeat.
  void tend_device() {
    if (!executor_ && steady_seconds() < open_at_) return;
    if (!executor_) executor_.emplace(spec_, options_.data_dir, options_.shared_folder);
    if (builds_.is_busy()) executor_->expect_tasks();
    if (std::optional<wire::Answer> answer = executor_->poll()) send_result(std::move(*answer));
    if (!options_.tune && executor_->is_locked_out())
      throw std::runtime_error("another tunefarm process of its machine does not let go of the device");

    if (!executor_->device() || is_ready()) return;
    if (options_.tune && options_.tune->device_class &&
        from_wire(*executor_->device()).device_class() != *options_.tune->device_class) {
      throw std::runtime_error(spec_.id.text + " is no longer the same device, or has another driver");
    }

    // A reopened device may be a different one, or have another driver, so it joins as a new worker.
    if (heartbeat_.has_device()) {
      say_goodbye();
      connection_.start_anew();
    }
    heartbeat_.clear_device_fault();
    *heartbeat_.mutable_device() = *executor_->device();
    *heartbeat_.mutable_replayable() = executor_->replayable();
    heartbeat_.set_compilers(compilers_offered());
    const BackendTraits* traits = find_backend_traits(spec_.id.backend);
    heartbeat_.set_lookahead(traits != nullptr && !executor_->compiler() ? traits->variants_built_along : 0);
    heartbeat_at_ = steady_seconds();
  }

  // Compilers that must open the device each take some of its memory, so those are few.
  [[nodiscard]] uint32_t compilers_offered() const {
    const std::optional<DeviceSpec>& compiler = executor_->compiler();
    if (!compiler) return 0;
    return compiler->role == RunnerRole::kDevice ? std::min(options_.compilers, CompilerPool::kMaxContexts)
                                                 : options_.compilers;
  }

  [[nodiscard]] std::optional<double> lease_compiled_ms() const {
    return executor_ ? executor_->compiled_ms() : std::nullopt;
  }

  // Brings the next heartbeat forward: to now if a build has ended, as its trials then become ready.
  void report_compiles_soon() {
    const double now = steady_seconds();
    if (builds_.collect()) heartbeat_at_ = std::min(heartbeat_at_, now);
    if (builds_.is_busy() || lease_compiled_ms())
      heartbeat_at_ = std::min(heartbeat_at_, now + kCompilingHeartbeatSeconds);
  }

  [[nodiscard]] bool is_ready() const { return heartbeat_.has_device() && heartbeat_.device_fault().empty(); }

  // Returns the id of the lease as messages give it, where 0 stands for none.
  [[nodiscard]] uint64_t lease_id() const { return lease_ ? lease_->id() : 0; }

  void send_result(wire::Answer answer) {
    result_.emplace().mutable_result()->set_lease(lease_id());
    *result_->mutable_result()->mutable_answer() = std::move(answer);
    connection_.send(*result_);
    result_sent_at_ = steady_seconds();
  }

  // Sends a heartbeat, and repeats what the coordinator has not answered yet: a result, or a request for a
  // problem.
  void send_heartbeat() {
    wire::ToCoordinator message;
    heartbeat_.set_lease(lease_id());
    heartbeat_.set_lease_compiled_ms(lease_compiled_ms().value_or(0));
    builds_.report(heartbeat_);
    *message.mutable_heartbeat() = heartbeat_;
    if (!connection_.send(message)) return;
    const double now = steady_seconds();
    heartbeat_at_ = now + kHeartbeatSeconds;
    report_compiles_soon();
    if (result_ && now - result_sent_at_ > kHeartbeatSeconds / 2) {
      connection_.send(*result_);
      result_sent_at_ = now;
    }
    if (wanted_problem_ && now - asked_at_ > transfer_s_) {
      transfer_s_ = std::min(2 * transfer_s_, 600.0);  // it may be large, and the network slow
      wanted_problem_.reset();
      start_or_ask();
    }
  }

  // Starts the leased task and the builds whose problems are cached, and asks for a problem that is not.
  void start_or_ask() {
    std::optional<std::string> missing;
    if (is_ready() && executor_->compiler())
      missing = builds_.start(problems_, heartbeat_.device(), *executor_->compiler());
    if (is_lease_unstarted_) {
      if (std::shared_ptr<const wire::Problem> problem =
              problems_.find(lease_.value().task().problem_hash())) {
        is_lease_unstarted_ = false;
        if (!seat_.accepts(lease_->task().problem_hash(), *problem)) return;
        guarded([&] { executor_->start(lease_->task(), std::move(problem)); });
      } else {
        missing = lease_->task().problem_hash();
      }
    }
    if (std::exchange(wanted_problem_, missing) == missing || !missing) return;

    wire::ToCoordinator message;
    message.set_want_problem(*missing);
    for (std::string& hash : problems_.known_files()) message.add_known_files(std::move(hash));
    connection_.send(message, Connection::kPatienceSeconds + transfer_s_);
    asked_at_ = steady_seconds();
  }

  void drop_lease() {
    if (executor_) executor_->abandon();
    lease_.reset();
    result_.reset();
    is_lease_unstarted_ = false;
  }

  void handle(wire::FromCoordinator& message) {
    if (message.has_lease() && message.lease().id() != lease_id() && is_ready()) {
      drop_lease();
      lease_ = message.lease();
      is_lease_unstarted_ = true;
      wanted_problem_.reset();
      start_or_ask();
    } else if (message.has_builds() && is_ready()) {
      builds_.set(message.builds());
      start_or_ask();
    } else if (message.has_release() && lease_ && message.release() == lease_->id()) {
      if (message.stored() && lease_->task().kind() == wire::Task::MEASURE &&
          spdlog::should_log(spdlog::level::debug))
        log(spdlog::level::debug, "acknowledged: " + to_string(config_from(lease_->task().configs(0))));
      drop_lease();
    } else if (message.has_problem() && !problems_.find(message.problem().hash())) {
      problems_.add(message.problem().hash(), std::move(*message.mutable_problem()->mutable_problem()));
      transfer_s_ = kFirstTransferSeconds;
      wanted_problem_.reset();
      start_or_ask();
    } else if (message.has_heard()) {
      on_heard(message.heard().quarantine());
    } else if (message.has_refusal()) {
      throw std::runtime_error("the coordinator refuses: " + message.refusal());
    }
  }

  void on_heard(const std::string& quarantine) {
    if (std::exchange(reported_link_, link_) != link_ || !reported_troubles_.empty())
      log(spdlog::level::info, "working for " + connection_.address());
    if (std::exchange(quarantine_, quarantine) != quarantine) {
      log(spdlog::level::warn, quarantine.empty() ? "out of quarantine" : "in quarantine: " + quarantine);
    }
    heard_at_ = steady_seconds();
    reported_troubles_.clear();
    if (options_.health_path) touch_health_file(*options_.health_path);
  }

  void touch_health_file(const std::filesystem::path& path) {
    const File file(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0644));
    const bool failed = file.fd() < 0 || futimens(file.fd(), nullptr) != 0;
    if (const std::error_code cause(errno, std::generic_category()); failed && !health_file_failed_) {
      log(spdlog::level::warn, "cannot touch " + path.string() + ": " + cause.message());
    }
    health_file_failed_ = failed;
  }

  void report_trouble() {
    const std::optional<std::string>& trouble = connection_.trouble();
    if (trouble && heartbeat_.has_device() && steady_seconds() - heard_at_ > kQuietSeconds &&
        reported_troubles_.insert(*trouble).second) {
      log(spdlog::level::warn, *trouble + "; trying on");
    }
  }

  const WorkerOptions& options_;
  DeviceSpec spec_;
  Crew::Seat seat_;
  Connection connection_;
  std::optional<Executor> executor_;
  ProblemCache problems_;
  Builds builds_;
  wire::ToCoordinator::Heartbeat heartbeat_;
  std::optional<wire::FromCoordinator::Lease> lease_;
  std::optional<wire::ToCoordinator> result_;  // until it is acknowledged
  bool is_lease_unstarted_ = false;            // for lack of its problem
  std::optional<std::string> wanted_problem_;  // the hash of the one that it has asked for
  uint64_t link_ = 0;

  double heartbeat_at_ = 0;
  double leased_at_ = steady_seconds();
  double result_sent_at_ = 0;
  double asked_at_ = 0;
  double transfer_s_ = kFirstTransferSeconds;
  double open_at_ = 0;
  double leave_at_ = INFINITY;

  double heard_at_ = steady_seconds();
  uint64_t reported_link_ = 0;
  std::set<std::string> reported_troubles_;  // since a coordinator last answered
  std::string quarantine_;
  bool health_file_failed_ = false;
};

}  // namespace

void run_worker(const WorkerOptions& options) {
  catch_stop_signals();
  CompilerPool compilers(options.compilers, options.data_dir, options.shared_folder);
  std::stop_source stop;
  std::list<Crew> crews;
  for (const ServedDevice& device : options.devices) {
    const auto serve = [&](Crew::Seat seat) {
      try {
        Agent(options, device.spec, compilers, seat).run(stop.get_token());
      } catch (...) {
        stop.request_stop();
        throw;
      }
    };
    crews.emplace_back(serve, device.crew_rule);
  }
  for (Crew& crew : crews) crew.wait();
}

}  // namespace tunefarm
