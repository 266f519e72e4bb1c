#include "worker/runner/measure/variant.h"

#include "common/invariant.h"
#include "common/system.h"
#include "worker/runner/measure/calling_back.h"

namespace tunefarm {

Variant::Variant(Accelerator& accelerator, std::shared_ptr<Workload> workload, Plan plan)
    : workload_(std::move(workload)), plan_(std::move(plan)) {
  std::vector<DeviceMemory*> memory(plan_.arguments.size());
  for (auto& [index, buffer] : workload_->buffers()) {
    memory[index] = buffer.memory();
    buffers_.push_back(&buffer);
  }
  for (const BoundLaunch& launch : plan_.launches) {
    for (const size_t index : launch.spec->uses) {
      if (plan_.arguments[index].spec->access != Access::kScratch || memory[index] != nullptr) continue;
      scratch_.push_back(std::make_unique<GuardedBuffer>(
          accelerator, workload_->vault(), plan_.arguments[index], index, workload_->problem().files));
      memory[index] = scratch_.back()->memory();
      buffers_.push_back(scratch_.back().get());
    }
  }
  executable_ = accelerator.prepare(plan_, memory);
}

void Variant::use(std::shared_ptr<Workload> workload) {
  auto place = buffers_.begin();
  for (auto& [index, buffer] : workload->buffers()) {
    ensure((*place)->memory() == buffer.memory(), "a variant stays bound to the same memory");
    *place++ = &buffer;
  }
  workload_ = std::move(workload);
}

size_t Variant::scratch_bytes() const {
  size_t bytes = 0;
  for (const auto& buffer : scratch_) bytes += buffer->argument().bytes();
  return bytes;
}

void Variant::reset() {
  for (GuardedBuffer* buffer : buffers_) buffer->reset();
}

void Variant::reset_untouched_parts() {
  for (GuardedBuffer* buffer : buffers_) buffer->reset_untouched_parts();
}

void Variant::check_scratch() {
  for (const auto& buffer : scratch_) buffer->check_untouched_parts();
}

void Variant::verify() {
  check_scratch();
  workload_->verify();
  const Callbacks* callbacks = workload_->problem().callbacks();
  if (callbacks != nullptr && !callbacks->shown.empty()) show_outputs(*callbacks, plan_.config, *workload_);
}

double Variant::run_checked(PhaseReporter& phases) {
  phases.enter(Phase::PREPARING);
  reset();
  return launch_and_verify(phases);
}

void Variant::run_checked_again(PhaseReporter& phases, bool keep_scratch) {
  phases.enter(Phase::PREPARING);
  for (GuardedBuffer* buffer : buffers_) {
    const Argument& spec = *buffer->argument().spec;
    if (!keep_scratch || spec.access != Access::kScratch || spec.fill != Fill::kPoison)
      buffer->restore_between_launches();
  }
  launch_and_verify(phases);
}

double Variant::launch_and_verify(PhaseReporter& phases) {
  double total_ms = 0;
  const double start_s = steady_seconds();
  for (size_t launch = 0; launch < plan_.launches.size(); ++launch) {
    phases.enter(Phase::STARTING);
    const double milliseconds = executable_->run_one(launch, [&] { phases.enter(Phase::LAUNCHING); });
    if (milliseconds > 1000 * phases.limits().launch_s) {
      throw VariantFailure(timed_out(Phase::LAUNCHING, phases.limits()));
    }
    total_ms += milliseconds;
  }
  delay_ms_ = std::max(0.0, 1000 * (steady_seconds() - start_s) - total_ms);
  phases.enter(Phase::PREPARING);
  verify();
  return latest_ms_ = total_ms;
}

double Variant::run_timed(PhaseReporter& phases, Inputs inputs) {
  return latest_ms_ = executable_->time([&] {
    for (GuardedBuffer* buffer : buffers_) {
      if (inputs == Inputs::kFresh) {
        buffer->refresh();
      } else {
        buffer->restore_between_launches();
      }
    }
    phases.enter(Phase::LAUNCHING, plan_.launches.size());
  });
}

Metrics Variant::measure_metrics(PhaseReporter& phases) {
  bool has_run = false;
  const auto prepare = [&](bool must_restore) {
    if (!std::exchange(has_run, true)) reset();
    for (GuardedBuffer* buffer : buffers_) {
      if (must_restore) buffer->restore_between_launches();
    }
    phases.enter(Phase::LAUNCHING, plan_.launches.size());
  };
  Metrics measured;
  for (const std::string& metric : plan_.metrics) measured[metric] = executable_->measure(metric, prepare);
  return measured;
}

}  // namespace tunefarm
