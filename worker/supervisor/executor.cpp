#include "worker/supervisor/executor.h"

#include <fmt/format.h>
#include <poll.h>
#include <sys/wait.h>

#include <cmath>

#include "backends/registry.h"
#include "backends/sanitizing.h"
#include "common/hash.h"
#include "common/ownership.h"
#include "common/wire/convert.h"
#include "problem/problem.h"
#include "worker/sandbox/denials.h"
#include "worker/supervisor/problem_folders.h"
#include "worker/supervisor/sanitizer.h"

namespace tunefarm {
namespace {

// A runner may pass a phase's limit by this much, as a phase that repeats is announced only now and then.
constexpr double kGraceSeconds = 3 * PhaseReporter::kRepeatSeconds;
// A runner is replaced after this many tasks, as compilers leak and their disk caches grow.
constexpr size_t kTasksOfOneRunner = 500;
constexpr int kMaxRetries = 2;

bool killed_from_outside(int status) {
  if (!WIFSIGNALED(status)) return false;
  const int signal = WTERMSIG(status);
  return signal == SIGKILL || signal == SIGTERM || signal == SIGINT || signal == SIGHUP;
}

bool ran_out_of_memory(const std::string& last_words) {
  return last_words.find("bad_alloc") != std::string::npos ||
         last_words.find("out of memory") != std::string::npos;
}

// After a kernel's fault, a driver's context may fail every call for as long as its process lives.
bool may_have_spoilt_context(const wire::Answer& answer) {
  if (answer.outcomes_size() != 1) return !answer.problem_fault().empty();
  const wire::Outcome::Status status = answer.outcomes(0).status();
  return status == wire::Outcome::LAUNCH_ERROR || status == wire::Outcome::CRASH;
}

// Returns whether sanitizing a kernel takes a context on its card, and not a simulator or nothing at all.
bool sanitizes_on_card(const DeviceSpec& spec) {
  if (!spec.card || backend_has(spec.id.backend, Capability::kSimulation)) return false;
  const std::unique_ptr<DeviceSanitizer> tool = backend_called(spec.id.backend).make_sanitizer();
  return tool && tool->is_installed();
}

}  // namespace

Executor::Runner::Runner(const DeviceSpec& spec, const std::filesystem::path& data_dir,
                         const Broker::Folders& shared,
                         const std::optional<std::filesystem::path>& problem_folder)
    : scratch(data_dir),
      process(spec, RunnerFolders{.scratch = scratch.path(),
                                  .caches = cache_folder_for(data_dir),
                                  .problem = problem_folder}),
      broker(process.fd(), spec.id, shared) {}

Executor::Executor(DeviceSpec spec, std::filesystem::path data_dir,
                   const std::optional<std::filesystem::path>& shared_folder)
    : spec_(std::move(spec)), data_dir_(std::move(data_dir)) {
  shared_folder_ = shared_folder ? *shared_folder : own_folder_.emplace(data_dir_).path();
  device_folder_ = shared_folder_ / hash_of(spec_.id.text);
  if (spec_.card) lock_ = DeviceLock(spec_.card->name);
  if (spec_.card && spec_.sandbox) spec_.sandbox->card = spec_.card->name;
  feed_runner();
}

Executor::~Executor() = default;

bool Executor::is_sanitizing() const { return sanitizer_ && sanitizer_->is_busy(); }

int Executor::fd() const {
  if (is_sanitizing()) return sanitizer_->fd();
  return runner_ ? runner_->process.fd() : -1;
}

Broker::Folders Executor::shared_folders() const {
  if (is_replay()) return {.binaries = device_folder_ / "binaries"};
  const Backend* backend = find_backend(spec_.id.backend);
  return {.binaries = backend != nullptr ? backend->binary_folder(cache_folder_for(data_dir_)) : std::nullopt,
          .reference_outputs = device_folder_ / "references"};
}

void Executor::forget_references() const {
  std::error_code ignored;
  std::filesystem::remove_all(device_folder_ / "references", ignored);
}

bool Executor::drop_damaged_cache(const std::string& last_words) const {
  const Backend* backend = find_backend(spec_.id.backend);
  return backend != nullptr && backend->drop_damaged_cache(cache_folder_for(data_dir_), last_words);
}

void Executor::start(wire::Task task, std::shared_ptr<const wire::Problem> problem) {
  abandon();
  if (task.fresh_runner()) {
    if (!runs_programs()) runner_.reset();
    forget_references();
  }
  task_ = std::move(task);
  problem_ = std::move(problem);
  retries_ = 0;
  task_began_at_ = noted_at_ = steady_seconds();
  effort_.Clear();
  feed_runner();
}

Outcome Executor::perform(wire::Task task, std::shared_ptr<const wire::Problem> problem) {
  start(std::move(task), std::move(problem));
  std::optional<wire::Answer> answer;
  while (!(answer = poll())) {
    if (is_locked_out()) {
      runner_.reset();  // Its broker would otherwise take the device later, with nobody polling.
      throw std::runtime_error("another tunefarm process does not let go of the device");
    }
    wait();
  }
  if (!answer->problem_fault().empty()) return failure(Status::kLaunchError, answer->problem_fault());
  return from_wire(answer->outcomes().at(0));
}

void Executor::expect_tasks() {
  if (claim_) claim_->note_need();
}

void Executor::await_device() {
  for (poll(); !has_opened_; poll()) wait();
}

void Executor::abandon() {
  if (runner_ && runner_->busy) runner_.reset();
  if (is_sanitizing()) sanitizer_.reset();
  task_.reset();
}

// A sanitizer's context takes the place of the runner's, whose data must then be made again.
void Executor::pass_to_sanitizer() {
  if (sanitizes_on_card(spec_)) runner_.reset();
  if (!sanitizer_) sanitizer_ = std::make_unique<Sanitizer>(spec_, data_dir_, *device_, lock_);
  sanitizer_->start(*std::exchange(task_, std::nullopt), problem_);
}

// A runner of programs that has only opened its device has no context, so it keeps no others of its kind out.
CardClaim::Kind Executor::needed_claim() {
  if (!runs_programs()) return CardClaim::Kind::kAlone;
  if (!task_ || !has_opened_) return CardClaim::Kind::kAmongPrograms;
  if (!claim_of_problem_ || claim_of_problem_->first != task_->problem_hash()) {
    claim_of_problem_ = {task_->problem_hash(), CardClaim::Kind::kAlone};
    try {
      claim_of_problem_->second =
          CardClaim::kind_for(from_wire(*problem_, /*reads_data=*/false), spec_.card.value());
    } catch (const InputError&) {
      // The runner will report the problem's mistake.
    }
  }
  return claim_of_problem_->second;
}

// Returns whether a runner may now use the device. If not, this waits in line for the card.
bool Executor::claim_card() {
  if (!spec_.card || spec_.role != RunnerRole::kDevice) return true;
  const CardClaim::Kind kind = needed_claim();
  if (claim_ && claim_->kind() != kind) {
    const bool may_have_context = runner_ && (!runner_->ready || runner_->problem_hash);
    if (may_have_context) runner_.reset();
    claim_.reset();
  }
  if (!claim_) claim_.emplace(*spec_.card, kind);
  if (claim_->is_held()) return true;

  const double now = steady_seconds();
  effort_.set_waiting_s(effort_.waiting_s() + now - std::exchange(noted_at_, now));
  return claim_->try_to_take();
}

// Ends the runner and the claim, if there is no task and the card is no longer needed or another's turn has
// come.
void Executor::leave_card_if_due() {
  if (!claim_ || task_ || !has_opened_ || is_sanitizing()) return;
  if (claim_->is_held() && !claim_->should_end()) return;
  runner_.reset();
  claim_.reset();
}

void Executor::start_runner() {
  std::optional<std::filesystem::path> problem_folder;
  if (spec_.sandbox && task_ && runs_programs())
    problem_folder = folder_for_problem(shared_folder_ / "problems", task_->problem_hash());
  runner_ = std::make_unique<Runner>(spec_, data_dir_, shared_folders(), problem_folder);
  if (spec_.card) runner_->broker.set_lock(lock_);
  if (problem_folder) runner_->sole_problem = task_->problem_hash();
}

// A sandboxed runner serves one problem, whose code may have taken it over, and has left files in its folder.
// A runner of programs must know its problem from the start, as it shares that problem's folder.
bool Executor::is_runner_for_other_problem() const {
  if (!spec_.sandbox || !task_ || !runner_ || !has_opened_) return false;
  return (runner_->sole_problem || runs_programs()) && runner_->sole_problem != task_->problem_hash();
}

// Starts a runner if one is needed, and sends it the task once it is ready. The problem is sent only if the
// runner does not have it.
void Executor::feed_runner() {
  if ((!task_ && has_opened_) || !claim_card()) return;
  if (task_ && task_->kind() == wire::Task::SANITIZE && device_ && !runs_programs())
    return pass_to_sanitizer();
  if (is_runner_for_other_problem()) runner_.reset();
  if (!runner_) start_runner();
  if (!task_ || !runner_->ready || runner_->busy) return;
  if (spec_.sandbox) {
    // Asking for the problem's folder marks it as in use, so that it is not the next to be removed.
    if (runs_programs()) folder_for_problem(shared_folder_ / "problems", task_->problem_hash());
    runner_->sole_problem = task_->problem_hash();
    runner_->broker.keep_to_files_of(*problem_);
  }
  wire::ToRunner::Work work;
  *work.mutable_task() = *task_;
  if (runner_->problem_hash != task_->problem_hash()) *work.mutable_problem() = *problem_;
  runner_->problem_hash = task_->problem_hash();
  runner_->busy = true;
  runner_->has_launched = false;
  runner_->process.send(std::move(work));
}

void Executor::note_effort() {
  const double seconds = steady_seconds() - noted_at_;
  noted_at_ += seconds;
  switch (runner_->busy ? runner_->phase.kind() : Phase::PREPARING) {
    case Phase::WAITING:
      return effort_.set_waiting_s(effort_.waiting_s() + seconds);
    case Phase::REFERENCE:
      return effort_.set_reference_s(effort_.reference_s() + seconds);
    case Phase::COMPILING:
    case Phase::STARTING:
      return effort_.set_compiling_s(effort_.compiling_s() + seconds);
    case Phase::LAUNCHING:
      return effort_.set_launching_s(effort_.launching_s() + seconds);
    default:
      return effort_.set_preparing_s(effort_.preparing_s() + seconds);
  }
}

std::optional<double> Executor::compiled_ms() const {
  if (!task_ || !runner_ || !runner_->busy) return std::nullopt;
  const Phase& phase = runner_->phase;
  if (phase.kind() != Phase::COMPILING && phase.kind() != Phase::STARTING) return std::nullopt;
  if (is_replay()) return phase.compiled_ms();
  return 1000 * (effort_.compiling_s() + steady_seconds() - noted_at_);
}

double Executor::due_at() const {
  constexpr double kAskAgainSeconds = 0.05;
  if (is_sanitizing()) return sanitizer_->due_at();
  return is_waiting_for_card() ? steady_seconds() + kAskAgainSeconds : runner_due_at();
}

double Executor::runner_due_at() const {
  if (!runner_ || runner_->phase.kind() == Phase::WAITING) return INFINITY;
  return runner_->phase_began_at + runner_->phase.limit_s() + kGraceSeconds;
}

std::optional<wire::Answer> Executor::poll() {
  if (claim_ && (task_ || !has_opened_ || is_sanitizing())) claim_->note_use();
  std::optional<wire::Answer> answer = sanitizer_ ? sanitizer_->poll() : std::nullopt;
  if (answer || is_sanitizing()) return answer;
  while (!answer && runner_ && runner_->process.has_message()) {
    std::optional<Received<wire::FromRunner>> message = runner_->process.receive();
    if (spec_.sandbox && spec_.sandbox->reports_denials)
      denied_paths_ = denied_paths_in(runner_->process.last_words());
    answer = message ? on_message(std::move(*message)) : on_runner_lost(false);
  }
  if (!answer && steady_seconds() > runner_due_at()) answer = on_runner_lost(true);
  if (answer) {
    answer->mutable_effort()->MergeFrom(effort_);
    task_.reset();
  }
  leave_card_if_due();
  feed_runner();
  return answer;
}

void Executor::wait() const {
  constexpr int kTickMilliseconds = 100;
  pollfd item{fd(), POLLIN, 0};
  ::poll(&item, 1, kTickMilliseconds);
}

bool Executor::is_locked_out() const {
  constexpr double kMaxTrialsAhead = 10;
  if (!task_) return false;
  const double patience_s = kMaxTrialsAhead * (task_->compile_limit_s() + task_->launch_limit_s());
  if (is_waiting_for_card())
    return steady_seconds() - task_began_at_ > patience_s + kMaxTrialsAhead * CardClaim::kTurnSeconds;
  if (!runner_ || !has_opened_ || runner_->phase.kind() != Phase::WAITING || is_replay()) return false;
  return steady_seconds() - std::max(runner_->phase_began_at, task_began_at_) > patience_s;
}

void Executor::note_device(const wire::FromRunner::Devices::Entry& entry) {
  FoundDevice found = from_wire(entry);
  if (spec_.card) found.mode = spec_.card->mode;  // The lister has asked the vendor's own back end too.
  if (device_ && from_wire(*device_).device_class() != found.descriptor.device_class())
    throw std::runtime_error(spec_.id.text + " is no longer the same device, or has another driver");
  device_ = entry.device();
  replayable_ = entry.replayable();
  compiler_ = compiler_spec_of(found);
  if (compiler_) compiler_->memory_limit_bytes = spec_.memory_limit_bytes;
  if (compiler_) compiler_->replay = spec_.replay;
  if (compiler_) compiler_->sandbox = spec_.sandbox;
  lock_ = is_replay() ? DeviceLock(found.lock_name, device_folder_) : DeviceLock(found.lock_name);
}

// Has the next runner take an optional case for lost, and not run it. Returns false if it was told so
// already.
bool Executor::go_on_without(const std::string& optional_case) {
  if (std::ranges::count(task_->lost_cases(), optional_case) > 0) return false;
  task_->add_lost_cases(optional_case);
  return true;
}

// Handles a runner's request, phase, device, fault or answer. Returns the answer, if the message has one.
std::optional<wire::Answer> Executor::on_message(Received<wire::FromRunner> received) {
  wire::FromRunner& message = received.message;
  if (message.has_request()) {
    runner_->broker.serve(message.request(), std::move(received.attachment));
    return std::nullopt;
  }

  // An answer in an optional case is a failure there, which may have spoilt the process.
  if (message.has_answer() && runner_->phase.has_optional_case() &&
      go_on_without(runner_->phase.optional_case())) {
    runner_.reset();
    return std::nullopt;
  }

  note_effort();
  runner_->phase = message.phase();
  runner_->phase_began_at = steady_seconds();
  if (runner_->phase.kind() == Phase::STARTING) runner_->has_launched = true;

  if (message.has_device_fault()) {
    const std::string what = fmt::format("{}: {}", spec_.id.text, message.device_fault());
    if (std::exchange(runner_, nullptr)->busy) throw TaskFault(what);
    throw std::runtime_error(what);
  }
  // A runner says which device it has only before its first task, so no task can choose the lock.
  if (message.has_devices() && !runner_->ready) {
    if (spec_.role == RunnerRole::kDevice) note_device(message.devices().entries().at(0));
    runner_->broker.set_lock(lock_);
    has_opened_ = true;
    runner_->ready = true;
  }

  if (!message.has_answer()) return std::nullopt;
  runner_->busy = false;
  runner_->broker.revoke_all();
  const bool context_is_suspect = may_have_spoilt_context(message.answer());
  const bool is_worn = ++runner_->tasks_done == kTasksOfOneRunner;
  if ((is_worn || context_is_suspect) && !is_replay() && !runs_programs()) runner_.reset();
  return std::move(*message.mutable_answer());
}

// Handles a runner that died or passed its time limit. Returns the answer that blames the task, or nothing if
// the task is to be retried or the runner had none.
std::optional<wire::Answer> Executor::on_runner_lost(bool past_limit) {
  note_effort();
  const std::unique_ptr<Runner> lost = std::move(runner_);
  const int status = lost->process.end();
  lost->broker.revoke_all();
  const std::string words = lost->process.last_words();
  const std::string how = describe_exit(status) + (words.empty() ? "" : "\n" + words);

  if (!lost->busy) {
    if (lost->ready || (!past_limit && ++retries_ <= kMaxRetries)) return std::nullopt;
    throw std::runtime_error(
        fmt::format("{} cannot be opened: {}", spec_.id.text, past_limit ? "its driver hangs" : how));
  }

  // The task is retried if the death was not the variant's doing, or perhaps that of an earlier variant,
  // which may have damaged the process. A crash once the variant has run is never excused, as it may not
  // repeat.
  const bool excused = killed_from_outside(status) || drop_damaged_cache(words) ||
                       (lost->tasks_done > 0 && !lost->has_launched);
  if (!past_limit && excused && ++retries_ <= kMaxRetries) return std::nullopt;
  if (lost->phase.has_optional_case() && go_on_without(lost->phase.optional_case())) return std::nullopt;
  wire::Answer answer = blame(lost->phase, past_limit, how);
  answer.set_machine_bound(!past_limit && (killed_from_outside(status) || ran_out_of_memory(words)));
  return answer;
}

// Returns the answer for a runner lost in this phase. In the reference, the problem is at fault; in any other
// phase, the variant has timed out or crashed.
wire::Answer Executor::blame(const Phase& phase, bool past_limit, const std::string& how_it_ended) {
  const TimeLimits limits{task_->compile_limit_s(), task_->launch_limit_s()};
  const std::string where = phase.sizes().empty() ? "" : fmt::format("at {}: ", phase.sizes());
  wire::Answer answer;
  if (phase.kind() == Phase::REFERENCE) {
    constexpr const char* kUsualCauseOfACrash =
        "\nThe usual cause is a buffer that is too short: hold each `count` in [arguments] against the "
        "highest "
        "index that the kernel uses, also those that it takes from buffers of integers";
    const std::string cause = past_limit
                                  ? fmt::format(
                                        "the reference takes over {:g} s, five times the longer of --timeout "
                                        "and --compile-timeout",
                                        phase.limit_s())
                                  : "the reference crashes with " + how_it_ended + kUsualCauseOfACrash;
    answer.set_problem_fault(
        InputError(from_wire(*problem_).kernel()->reference_launches.at(0).place, where + cause).what());
    return answer;
  }

  Outcome outcome =
      past_limit
          ? timed_out(phase.kind(), limits)
          : failure(Status::kCrash,
                    fmt::format("{} ended with {}",
                                phase.kind() == Phase::COMPILING ? "compiling" : "a launch", how_it_ended));
  outcome.evidence.insert(0, where);
  *answer.add_outcomes() = to_wire(outcome);
  answer.set_failed_config(phase.config());
  return answer;
}

}  // namespace tunefarm
