#include "worker/supervisor/lookahead.h"

#include "common/hash.h"

namespace tunefarm {

void Lookahead::prepare(const wire::Task& leased, const wire::Problem& problem, const wire::Device& device,
                        const DeviceSpec& compiler) {
  constexpr size_t kMaxRemembered = 512;
  if (leased.upcoming().empty()) return;
  if (std::exchange(problem_hash_, leased.problem_hash()) != leased.problem_hash())
    problem_ = CompilerPool::without_data(problem);
  wire::Task task = leased;
  task.set_kind(wire::Task::COMPILE);
  task.clear_upcoming();
  task.clear_cutoff_ms();
  task.clear_canary();

  *task.mutable_device() = device;
  for (const wire::Settings& config : leased.upcoming()) {
    *task.mutable_configs(0) = config;
    const std::string key = hash_of(task.SerializeAsString());
    if (std::ranges::count(begun_, key) > 0) continue;
    if (begun_.size() == kMaxRemembered) begun_.pop_front();
    begun_.push_back(key);
    pool_.add(compiler, task, problem_);  // Any failure shows when the device measures it.
  }
}

}  // namespace tunefarm
