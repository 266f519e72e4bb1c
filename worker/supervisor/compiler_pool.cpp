#include "worker/supervisor/compiler_pool.h"

#include <sched.h>
#include <unistd.h>

namespace tunefarm {

size_t CompilerPool::usual_size() {
  constexpr long kBytesOfOne = 1L << 30;
  constexpr long kMaxCompilers = 512;
  cpu_set_t allowed;
  const long cores =
      sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : kMaxCompilers;
  const long bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  return static_cast<size_t>(std::clamp(std::min(cores, bytes / kBytesOfOne), 1L, kMaxCompilers));
}

std::shared_ptr<const wire::Problem> CompilerPool::without_data(const wire::Problem& problem) {
  wire::Problem light = problem;
  for (wire::Problem::File& file : *light.mutable_files()) {
    if (is_array_file(file.path())) std::string().swap(*file.mutable_contents());
  }
  return std::make_shared<const wire::Problem>(std::move(light));
}

CompilerPool::Ticket CompilerPool::add(DeviceSpec runner, wire::Task task,
                                       std::shared_ptr<const wire::Problem> problem,
                                       std::function<void()> on_end) {
  const std::scoped_lock lock(mutex_);
  auto compiled_ms = std::make_shared<std::atomic<double>>(0);
  std::erase_if(jobs_, [](const Job& job) { return job.compiled_ms.expired(); });
  jobs_.push_back(
      {std::move(runner), std::move(task), std::move(problem), std::move(on_end), compiled_ms, {}});
  if (jobs_.size() > idle_ && threads_.size() < size_)
    threads_.emplace_back(
        [this, thread = threads_.size()](const std::stop_token& stop) { work(thread, stop); });
  has_job_.notify_all();
  return {jobs_.back().answer.get_future(), std::move(compiled_ms)};
}

// Waits for a job. Returns nothing if none comes in time, or before a stop is requested. A job of the
// thread's last problem comes first, as another may need a new runner, but no job is passed over for long.
std::optional<CompilerPool::Job> CompilerPool::next_job(size_t thread, const std::string& last_problem,
                                                        std::chrono::seconds patience,
                                                        const std::stop_token& stop) {
  constexpr size_t kMaxTimesSkipped = 16;
  const auto may_run = [&](const Job& job) {
    return thread < kMaxContexts || job.runner.role != RunnerRole::kDevice;
  };
  const auto is_of_last_problem = [&](const Job& job) {
    return may_run(job) && job.task.problem_hash() == last_problem;
  };
  std::unique_lock lock(mutex_);
  ++idle_;
  const bool has_job =
      has_job_.wait_for(lock, stop, patience, [&] { return std::ranges::any_of(jobs_, may_run); });
  --idle_;
  if (!has_job) return std::nullopt;
  const auto oldest = std::ranges::find_if(jobs_, may_run);
  auto next = std::ranges::find_if(jobs_, is_of_last_problem);
  if (next == jobs_.end() || ++oldest->times_skipped > kMaxTimesSkipped) next = oldest;
  Job job = std::move(*next);
  jobs_.erase(next);
  return job;
}

// Returns nothing if the job is cancelled or a stop is requested.
std::optional<wire::Answer> CompilerPool::perform(Job& job, Executor& executor, const std::stop_token& stop) {
  executor.start(std::move(job.task), job.problem);
  for (;; executor.wait()) {
    if (std::optional<wire::Answer> answer = executor.poll()) return answer;
    const std::shared_ptr<std::atomic<double>> compiled_ms = job.compiled_ms.lock();
    if (!compiled_ms || stop.stop_requested()) break;
    *compiled_ms = executor.compiled_ms().value_or(0);
  }
  executor.abandon();
  return std::nullopt;
}

// Performs jobs on one of the pool's threads. Its runner ends when it is idle, fails, or does not suit the
// next job.
void CompilerPool::work(size_t thread, const std::stop_token& stop) {
  constexpr std::chrono::seconds kLongestIdle(60);
  constexpr std::chrono::seconds kLongestIdleWithContext(10);
  std::optional<Executor> executor;
  std::optional<DeviceSpec> runner;
  std::string last_problem;
  while (!stop.stop_requested()) {
    const bool has_context = runner && runner->role == RunnerRole::kDevice;
    std::optional<Job> job =
        next_job(thread, last_problem, has_context ? kLongestIdleWithContext : kLongestIdle, stop);
    if (!job || job->runner != runner) executor.reset();
    if (!job || job->compiled_ms.expired()) continue;
    runner = job->runner;
    last_problem = job->task.problem_hash();
    try {
      if (!executor) executor.emplace(job->runner, data_dir_, shared_folder_);
      std::optional<wire::Answer> answer = perform(*job, *executor, stop);
      if (!answer) continue;
      job->answer.set_value(std::move(*answer));
    } catch (const std::exception&) {
      executor.reset();
      job->answer.set_exception(std::current_exception());
    }
    job->on_end();
  }
}

}  // namespace tunefarm
