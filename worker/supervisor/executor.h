#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "common/scratch.h"
#include "worker/phases.h"
#include "worker/supervisor/broker.h"
#include "worker/supervisor/card_claim.h"
#include "worker/supervisor/runner_process.h"

namespace tunefarm {

// The runner gave up on a task for a reason that is neither the variant's nor known to be the problem's.
class TaskFault : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class Sanitizer;

// Performs one task at a time in a runner, without blocking. It replaces a runner that crashes or passes a
// time limit, and makes that the task's answer. A runner gets and releases the device only while poll() is
// called. Throws std::runtime_error where the device itself fails. A device's SANITIZE tasks go to a
// Sanitizer. On a card it has a runner only while it holds a CardClaim, which poll() gives up between tasks.
class Executor {
 public:
  // Executors of one device that are given the same `shared_folder` run each reference once between them.
  // Those of a replay sleep through each compile once, and take turns to measure. Without a folder, it
  // shares none of that.
  Executor(DeviceSpec spec, std::filesystem::path data_dir,
           const std::optional<std::filesystem::path>& shared_folder = std::nullopt);
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;
  ~Executor();

  // Sets the lock that runners take which open no device themselves. By default it is the host's.
  void set_lock(DeviceLock lock) { lock_ = std::move(lock); }

  // Returns the device's description, which is known once the first runner has opened it.
  [[nodiscard]] const std::optional<wire::Device>& device() const { return device_; }
  [[nodiscard]] const wire::Replayable& replayable() const { return replayable_; }
  // Returns the spec of the runners that can compile ahead for the device.
  [[nodiscard]] const std::optional<DeviceSpec>& compiler() const { return compiler_; }
  // Returns the runner's socket, or -1 if there is no runner. Call poll() when it is readable, and at
  // due_at().
  [[nodiscard]] int fd() const;

  // Returns when the runner passes its time limit or the card is to be asked for again, on the steady clock.
  // It is infinity if neither applies.
  [[nodiscard]] double due_at() const;

  // Returns for how long the task has been compiling, while it is.
  [[nodiscard]] std::optional<double> compiled_ms() const;

  // Starts a task, and abandons any that is in progress.
  void start(wire::Task task, std::shared_ptr<const wire::Problem> problem);
  // Keeps the card through a pause in the tasks, unless another worker waits for it.
  void expect_tasks();
  // Waits until the device has opened.
  void await_device();
  // Drops the current task, and kills the runner if it is working on it.
  void abandon();
  // Removes the reference outputs of its device, which may be wrong if that has failed.
  void forget_references() const;
  // Handles the runner's messages and enforces its time limit. Returns the task's answer once there is one.
  // Throws TaskFault if the runner gives up on the task.
  std::optional<wire::Answer> poll();
  // Sleeps until the runner sends a message, for at most a tenth of a second.
  void wait() const;
  // Starts the task, and waits for its outcome. A fault of the problem is a launch error.
  Outcome perform(wire::Task task, std::shared_ptr<const wire::Problem> problem);
  // Returns whether the task has waited for the device's lock far longer than any trial would hold it.
  [[nodiscard]] bool is_locked_out() const;
  // Returns what the last runner was denied, if its sandbox reports that.
  [[nodiscard]] const std::vector<std::string>& denied_paths() const { return denied_paths_; }

 private:
  struct Runner {
    Runner(const DeviceSpec& spec, const std::filesystem::path& data_dir, const Broker::Folders& shared,
           const std::optional<std::filesystem::path>& problem_folder);
    Runner(const Runner&) = delete;
    Runner& operator=(const Runner&) = delete;
    // The process ends before its broker releases the device, so that no kernel runs on without the lock.
    ~Runner() { process.end(); }

    ScratchFolder scratch;
    RunnerProcess process;
    Broker broker;
    bool ready = false;
    bool busy = false;

    bool has_launched = false;  // in this task
    size_t tasks_done = 0;
    std::optional<std::string> problem_hash;  // of the problem that it has
    std::optional<std::string> sole_problem;  // in a sandbox, the hash of the only problem that it may get
    Phase phase;
    double phase_began_at = steady_seconds();
  };

  [[nodiscard]] bool is_replay() const { return spec_.id.backend == kReplayBackend; }
  // Such a runner loads no driver, so nothing that fails can spoil it, and it replaces its programs itself.
  [[nodiscard]] bool runs_programs() const { return spec_.id.backend == kCommandBackend; }
  [[nodiscard]] Broker::Folders shared_folders() const;
  [[nodiscard]] bool drop_damaged_cache(const std::string& last_words) const;
  void note_device(const wire::FromRunner::Devices::Entry& entry);
  std::optional<wire::Answer> on_message(Received<wire::FromRunner> received);
  std::optional<wire::Answer> on_runner_lost(bool past_limit);
  wire::Answer blame(const Phase& phase, bool past_limit, const std::string& how_it_ended);
  bool go_on_without(const std::string& optional_case);
  [[nodiscard]] double runner_due_at() const;
  [[nodiscard]] bool is_waiting_for_card() const { return claim_ && !claim_->is_held(); }
  [[nodiscard]] CardClaim::Kind needed_claim();
  bool claim_card();
  void leave_card_if_due();
  void start_runner();
  [[nodiscard]] bool is_runner_for_other_problem() const;
  void feed_runner();
  void pass_to_sanitizer();
  [[nodiscard]] bool is_sanitizing() const;
  // Adds the time since the last call to the effort of the runner's current phase.
  void note_effort();

  DeviceSpec spec_;
  std::filesystem::path data_dir_;
  std::optional<wire::Device> device_;
  wire::Replayable replayable_;
  std::optional<DeviceSpec> compiler_;
  bool has_opened_ = false;  // whether any runner has been ready
  std::optional<ScratchFolder> own_folder_;
  std::filesystem::path shared_folder_;
  std::filesystem::path device_folder_;  // for what its device's runners share while the command lives
  DeviceLock lock_;
  std::optional<CardClaim> claim_;  // It ends after the processes that may have a context.
  std::optional<std::pair<std::string, CardClaim::Kind>> claim_of_problem_;  // with the latest problem's hash
  std::unique_ptr<Runner> runner_;
  std::unique_ptr<Sanitizer> sanitizer_;
  std::optional<wire::Task> task_;
  std::shared_ptr<const wire::Problem> problem_;
  double task_began_at_ = 0;
  int retries_ = 0;
  wire::Effort effort_;
  double noted_at_ = 0;
  std::vector<std::string> denied_paths_;
};

}  // namespace tunefarm
