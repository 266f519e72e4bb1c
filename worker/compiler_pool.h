#pragma once

#include <condition_variable>
#include <deque>
#include <future>
#include <thread>

#include "worker/executor.h"

namespace tunefarm {

// Runners that perform COMPILE tasks side by side, in the order in which these came. Each is started when it
// is first needed, and ends when it has long been idle. Threads may share the pool.
class CompilerPool {
 public:
  // One for each core that this process may use, as far as memory goes.
  static size_t usual_size();
  // What a COMPILE task needs of a problem.
  static std::shared_ptr<const wire::Problem> without_data(const wire::Problem& problem);

  CompilerPool(size_t size, std::filesystem::path data_dir) : size_(size), data_dir_(std::move(data_dir)) {}

  [[nodiscard]] size_t size() const { return size_; }
  // The future throws what an Executor does.
  std::future<wire::Answer> add(DeviceSpec runner, wire::Task task,
                                std::shared_ptr<const wire::Problem> problem);

 private:
  struct Job {
    DeviceSpec runner;
    wire::Task task;
    std::shared_ptr<const wire::Problem> problem;
    std::promise<wire::Answer> answer;
  };

  std::optional<Job> next_job(const std::stop_token& stop);
  void work(const std::stop_token& stop);

  size_t size_;
  std::filesystem::path data_dir_;
  std::mutex mutex_;
  std::condition_variable_any has_job_;
  std::deque<Job> jobs_;
  size_t idle_ = 0;
  std::vector<std::jthread> threads_;
};

}  // namespace tunefarm
