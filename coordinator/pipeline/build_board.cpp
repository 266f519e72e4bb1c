#include "coordinator/pipeline/build_board.h"

#include <algorithm>

namespace tunefarm {

void BuildBoard::collect() {
  std::erase_if(running_, [&](const auto& entry) {
    const auto& [key, build] = entry;
    if (build->outcome) take_in(key, build);
    return build->outcome || build->is_lost;
  });
  if (has_failed_program_) fail_trials_of_failed_programs();
}

// A compile error is the failure of every trial of the program. So is a second time-out, and so is a Triton
// kernel that does not fit, as its program fixes its shared memory. Any other failure may depend on the size
// or the machine, so the program counts as ready, and the device's runner gives the verdict. A replay's
// failures are all left to its runner, as each size has its own recording.
void BuildBoard::take_in(const std::string& key, const std::shared_ptr<Build>& build) {
  constexpr size_t kMaxTimeOuts = 2;
  busy_s_ += build->compiled_ms / 1000;
  Program& program = programs_[key];
  const Status status = build->outcome->status;
  const bool is_final = status == Status::kCompileError ||
                        (status == Status::kOverLimits && pipeline_.campaign.problem.tensors() != nullptr);
  if (pipeline_.device.is_replay() || (!is_final && status != Status::kTimeout)) {
    program.machines.insert(build->machine);
  } else if (is_final || ++program.time_outs >= kMaxTimeOuts) {
    program.failed = build;
    has_failed_program_ = true;
  }
}

void BuildBoard::fail_trials_of_failed_programs() {
  for (SizeTuning& size : sizes_) {
    size.with_run([&](Run& run) {
      for (const size_t trial : run.dispatcher().leasable()) {
        const auto program = programs_.find(run.program_of(trial));
        if (program == programs_.end() || !program->second.failed) continue;

        // A trial that is measured again, or whose worker has gone or is in quarantine, gets a new opinion.
        const Build& failed = *program->second.failed;
        if (run.run_log().is_measured(trial) || !pipeline_.campaign.workers.has(failed.worker)) {
          program->second = {.machines = {failed.machine}};
        } else if (run.queue().state(trial) == TrialState::kWaiting) {
          run.fail_unbuilt(trial, *failed.outcome, failed.worker);
        }
      }
    });
  }
}

bool BuildBoard::is_ready_somewhere(const Program& program) const {
  return std::ranges::any_of(program.machines, [&](const std::string& machine) {
    return pipeline_.campaign.workers.has_machine(pipeline_.device_class, machine);
  });
}

bool BuildBoard::is_ready_on(const std::string& key, const std::string& machine) const {
  const auto program = programs_.find(key);
  return program != programs_.end() && program->second.machines.contains(machine);
}

bool BuildBoard::plan() {
  // Forgetting a program costs only a build that finds its binary in the cache.
  constexpr size_t kMaxPrograms = 20'000;
  if (programs_.size() > kMaxPrograms) programs_.clear();
  unbuilt_.clear();
  built_.clear();

  // List the waiting trials in the order in which they were proposed.
  std::vector<Need> needs;
  for (size_t size = 0; size < sizes_.size() && pipeline_.compilers() > 0; ++size) {
    const std::shared_ptr<Run> run = sizes_[size].run();
    if (!run) continue;
    for (const size_t trial : run->dispatcher().leasable())
      needs.push_back({run->program_of(trial), run, trial});
  }
  std::ranges::stable_sort(needs, {}, &Need::trial);

  std::set<std::string> needed;
  bool has_trial_to_fail = false;
  for (Need& need : needs) {
    if (!needed.insert(need.program).second || running_.contains(need.program)) continue;
    const auto program = programs_.find(need.program);
    if (program != programs_.end() && program->second.failed) {
      has_trial_to_fail = true;
    } else if (program != programs_.end() && is_ready_somewhere(program->second)) {
      built_.push_back(std::move(need));
    } else {
      unbuilt_.push_back(std::move(need));
    }
  }

  std::erase_if(running_, [&](const auto& entry) {
    if (needed.contains(entry.first)) return false;
    busy_s_ += entry.second->compiled_ms / 1000;
    return true;
  });
  return has_trial_to_fail;
}

// The very first trial does not wait for a build, so that its runner sets up while the compilers start.
bool BuildBoard::is_ready(Run& run, size_t trial, const WorkerTraits& worker) const {
  return worker.compilers == 0 || !pipeline_.is_compiled_ahead() || !has_leased_ ||
         is_ready_on(run.program_of(trial), worker.machine);
}

void BuildBoard::note_lease(Run& run, size_t trial, const WorkerTraits& worker) {
  has_leased_ = true;
  if (worker.compilers > 0 && pipeline_.is_compiled_ahead())
    programs_[run.program_of(trial)].machines.insert(worker.machine);
}

std::shared_ptr<Build> BuildBoard::take_build(const WorkerTraits& worker, bool is_idle) {
  while (!unbuilt_.empty()) {
    const Need need = std::move(unbuilt_.front());
    unbuilt_.pop_front();
    if (std::shared_ptr<Build> build = begin(need, worker)) return build;
  }

  // The machine that has a program will come to the latest trials last.
  for (size_t place = built_.size(); is_idle && place-- > 0;) {
    if (std::shared_ptr<Build> build = begin(built_[place], worker)) return build;
  }
  return nullptr;
}

// Returns null where the need has passed since it was planned.
std::shared_ptr<Build> BuildBoard::begin(const Need& need, const WorkerTraits& worker) {
  const std::shared_ptr<Run> run = need.run.lock();
  if (!run || run->queue().state(need.trial) != TrialState::kWaiting || running_.contains(need.program) ||
      is_ready_on(need.program, worker.machine))
    return nullptr;
  return running_[need.program] = std::make_shared<Build>(
             Build{.task = run->build_task(need.trial), .worker = worker.name, .machine = worker.machine});
}

double BuildBoard::compiled_ms(Run& run, size_t trial) const {
  const auto build = running_.empty() ? running_.end() : running_.find(run.program_of(trial));
  return build != running_.end() ? build->second->compiled_ms : run.queue().compiled_ms(trial);
}

}  // namespace tunefarm
