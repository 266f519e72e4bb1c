#include "worker/agent.h"

#include <spdlog/spdlog.h>

#include "common/wire/transport.h"
#include "worker/executor.h"

namespace tunefarm {
namespace {

constexpr double kHeartbeatSeconds = 1;
constexpr double kTickSeconds = 0.1;
constexpr double kConnectSeconds = 0.005;
constexpr double kAskAgainSeconds = 10;

class Agent {
 public:
  explicit Agent(const WorkerOptions& options)
      : options_(options), executor_(options.device, options.data_dir) {}

  void run() {
    while (stop_signal() == 0) {
      follow_invitation();
      if (connection_->turned_away()) {
        throw std::runtime_error("the coordinator does not accept this worker's key");
      }
      if (std::optional<wire::Answer> answer = executor_.poll()) {
        result_.emplace();
        result_->mutable_result()->set_lease(lease_.id());
        *result_->mutable_result()->mutable_answer() = std::move(*answer);
        connection_->send(*result_);
      }
      const bool connecting = executor_.device() && steady_seconds() >= heartbeat_at_ && !send_heartbeat();
      const double wait =
          connecting && steady_seconds() - heartbeat_at_ < kHeartbeatSeconds ? kConnectSeconds : kTickSeconds;
      if (const std::optional<wire::FromCoordinator> message = connection_->receive(wait, executor_.fd())) {
        handle(*message);
      }
    }
    wire::ToCoordinator goodbye;
    goodbye.set_goodbye(true);
    if (connection_) connection_->send(goodbye);
  }

 private:
  void follow_invitation() {
    std::error_code missing;
    const auto written = std::filesystem::last_write_time(options_.invitation, missing);
    if (connection_ && (missing || written == invitation_written_)) return;
    invitation_written_ = written;
    connection_.emplace(Invitation::read(options_.invitation));
    heartbeat_at_ = steady_seconds();
  }

  // With it goes whatever the coordinator has not answered yet.
  bool send_heartbeat() {
    wire::ToCoordinator message;
    wire::ToCoordinator::Heartbeat& heartbeat = *message.mutable_heartbeat();
    *heartbeat.mutable_device() = *executor_.device();
    heartbeat.set_team(options_.team);
    heartbeat.set_lease(lease_.id());
    if (!connection_->send(message)) return false;
    heartbeat_at_ = steady_seconds() + kHeartbeatSeconds;
    if (result_) connection_->send(*result_);
    if (lacks_problem() && steady_seconds() - asked_at_ > kAskAgainSeconds) start_or_ask();
    return true;
  }

  [[nodiscard]] bool lacks_problem() const {
    return lease_.id() != 0 && lease_.task().problem_hash() != problem_hash_;
  }

  void start_or_ask() {
    if (!lacks_problem()) return executor_.start(lease_.task(), problem_);
    wire::ToCoordinator message;
    message.set_want_problem(lease_.task().problem_hash());
    connection_->send(message);
    asked_at_ = steady_seconds();
  }

  void drop_lease() {
    executor_.abandon();
    lease_.Clear();
    result_.reset();
  }

  void handle(const wire::FromCoordinator& message) {
    if (message.has_lease() && message.lease().id() != lease_.id()) {
      drop_lease();
      lease_ = message.lease();
      spdlog::debug("{} took lease {}", options_.device.id, lease_.id());
      start_or_ask();
    } else if (message.has_release() && message.release() == lease_.id()) {
      drop_lease();
    } else if (message.has_problem() && lacks_problem() &&
               message.problem().hash() == lease_.task().problem_hash()) {
      problem_ = std::make_shared<const wire::Problem>(message.problem().problem());
      problem_hash_ = message.problem().hash();
      start_or_ask();
    } else if (message.has_refusal()) {
      throw std::runtime_error("the coordinator refuses: " + message.refusal());
    }
  }

  const WorkerOptions& options_;
  Executor executor_;
  std::optional<Connection> connection_;
  std::filesystem::file_time_type invitation_written_;
  wire::FromCoordinator::Lease lease_;         // its id is 0 while we hold none
  std::optional<wire::ToCoordinator> result_;  // until it is acknowledged
  std::shared_ptr<const wire::Problem> problem_;
  std::string problem_hash_;
  double heartbeat_at_ = 0;
  double asked_at_ = 0;
};

}  // namespace

void run_worker(const WorkerOptions& options) {
  catch_stop_signals();
  Agent(options).run();
}

}  // namespace tunefarm
