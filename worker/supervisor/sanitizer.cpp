#include "worker/supervisor/sanitizer.h"

#include "backends/sanitizing.h"
#include "common/wire/convert.h"

namespace tunefarm {
namespace {

wire::Answer answer_without_sanitizer(const std::string& cause) {
  wire::Answer answer;
  *answer.add_outcomes() = to_wire(unsanitized("the sanitizer failed: " + cause));
  return answer;
}

// Returns the answer, unless it blames the problem, or blames the variant without a finding.
wire::Answer without_blame(wire::Answer answer) {
  if (answer.outcomes().empty()) return answer_without_sanitizer(answer.problem_fault());
  const wire::Outcome& outcome = answer.outcomes(0);
  if (outcome.has_sanitizing() || outcome.has_hazard()) return answer;
  return answer_without_sanitizer(outcome.evidence());
}

}  // namespace

Sanitizer::Sanitizer(DeviceSpec spec, std::filesystem::path data_dir, wire::Device device, DeviceLock lock)
    : spec_(std::move(spec)),
      data_dir_(std::move(data_dir)),
      device_(std::move(device)),
      lock_(std::move(lock)) {
  spec_.role = RunnerRole::kSanitizer;
}

double Sanitizer::due_at() const { return executor_ ? executor_->due_at() : steady_seconds(); }

void Sanitizer::start(wire::Task task, std::shared_ptr<const wire::Problem> problem) {
  is_busy_ = true;
  *task.mutable_device() = device_;
  try {
    if (!executor_) executor_.emplace(spec_, data_dir_).set_lock(lock_);
    executor_->start(std::move(task), std::move(problem));
  } catch (const std::runtime_error& error) {
    executor_.reset();
    failure_to_start_ = error.what();
  }
}

std::optional<wire::Answer> Sanitizer::poll_runner() {
  if (failure_to_start_) return answer_without_sanitizer(*std::exchange(failure_to_start_, std::nullopt));
  try {
    if (std::optional<wire::Answer> answer = executor_->poll()) return without_blame(std::move(*answer));
    if (executor_->is_locked_out()) throw std::runtime_error("another process does not let go of the device");
    return std::nullopt;
  } catch (const std::runtime_error& error) {
    executor_.reset();
    return answer_without_sanitizer(error.what());
  }
}

std::optional<wire::Answer> Sanitizer::poll() {
  constexpr double kLongestIdleSeconds = 10;
  if (!is_busy_) {
    if (steady_seconds() - answered_at_ > kLongestIdleSeconds) executor_.reset();
    return std::nullopt;
  }
  std::optional<wire::Answer> answer = poll_runner();
  is_busy_ = !answer;
  if (answer) answered_at_ = steady_seconds();
  return answer;
}

}  // namespace tunefarm
