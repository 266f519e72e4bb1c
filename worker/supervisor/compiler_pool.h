#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <thread>

#include "worker/supervisor/executor.h"

namespace tunefarm {

// A pool of runners that perform COMPILE tasks in parallel, first in, first out. Each runner starts when it
// is first needed, and ends after a long idle time. The pool is thread-safe.
class CompilerPool {
 public:
  // Compilers that must open a device each take some of its memory, so only this many threads run them.
  static constexpr uint32_t kMaxContexts = 4;

  // A task that the pool has been given. Dropping the ticket cancels it, and ends its compile.
  struct Ticket {
    std::future<wire::Answer> answer;                  // rethrows what the Executor throws
    std::shared_ptr<std::atomic<double>> compiled_ms;  // as Executor::compiled_ms() has it
  };

  // Returns the default size: one runner for each core that this process may use, limited by memory.
  static size_t usual_size();
  // Returns a copy of the problem without the contents of its arrays, which compiling does not need.
  static std::shared_ptr<const wire::Problem> without_data(const wire::Problem& problem);

  // For `shared_folder`, see Executor.
  CompilerPool(size_t size, std::filesystem::path data_dir,
               std::optional<std::filesystem::path> shared_folder = std::nullopt)
      : size_(size), data_dir_(std::move(data_dir)), shared_folder_(std::move(shared_folder)) {}

  [[nodiscard]] size_t size() const { return size_; }
  // Queues a task for a runner of the given spec. One of the pool's threads calls `on_end` once the ticket
  // has its answer.
  [[nodiscard]] Ticket add(
      DeviceSpec runner, wire::Task task, std::shared_ptr<const wire::Problem> problem,
      std::function<void()> on_end = [] {});

 private:
  struct Job {
    DeviceSpec runner;
    wire::Task task;
    std::shared_ptr<const wire::Problem> problem;
    std::function<void()> on_end;
    std::weak_ptr<std::atomic<double>> compiled_ms;  // expires once it is cancelled
    std::promise<wire::Answer> answer;
    size_t times_skipped = 0;  // in favor of a later job
  };

  std::optional<Job> next_job(size_t thread, const std::string& last_problem, std::chrono::seconds patience,
                              const std::stop_token& stop);
  static std::optional<wire::Answer> perform(Job& job, Executor& executor, const std::stop_token& stop);
  void work(size_t thread, const std::stop_token& stop);

  size_t size_;
  std::filesystem::path data_dir_;
  std::optional<std::filesystem::path> shared_folder_;
  std::mutex mutex_;
  std::condition_variable_any has_job_;
  std::deque<Job> jobs_;
  size_t idle_ = 0;
  std::vector<std::jthread> threads_;
};

}  // namespace tunefarm
