#include "worker/measure/kernel_device.h"

#include <fmt/core.h>

#include <list>

#include "common/wire/convert.h"
#include "worker/measure/sampling.h"
#include "worker/measure/variant.h"

namespace tunefarm {
namespace {

using Use = DeviceLock::Use;

// One task, from compiling to its answer.
class TaskInHand {
 public:
  TaskInHand(const Bench& bench, std::shared_ptr<const Problem> problem, const wire::Task& task,
             std::list<Workload>& workloads)
      : bench_(bench),
        problem_(std::move(problem)),
        task_(task),
        tuned_(sizes_from(task.sizes().at(0))),
        workloads_(workloads) {
    if (!workloads_.empty() &&
        (workloads_.front().problem().hash != problem_->hash || workloads_.front().sizes() != tuned_)) {
      workloads_.clear();
    }
  }

  wire::Answer perform() {
    wire::Answer answer;
    try {
      std::vector<Outcome> outcomes;
      if (task_.kind() == wire::Task::RACE) {
        outcomes = race();
      } else {
        outcomes.push_back(task_.kind() == wire::Task::CHECK ? check() : measure());
      }
      for (const Outcome& outcome : outcomes) *answer.add_outcomes() = to_wire(outcome);
    } catch (const VariantFailure& error) {
      Outcome outcome = error.outcome();
      outcome.compile_ms = compile_ms_;
      if (sizes_ != tuned_) outcome.evidence = fmt::format("at {}: {}", to_string(sizes_), outcome.evidence);
      *answer.add_outcomes() = to_wire(outcome);
      answer.set_failed_config(static_cast<uint32_t>(config_));
    }
    return answer;
  }

 private:
  void turn_to(size_t config, const Sizes& sizes) {
    config_ = config;
    sizes_ = sizes;
    bench_.phases.set_subject(config, sizes == tuned_ ? Sizes() : sizes);
  }

  Workload& workload(const Config& config) {
    auto found = std::ranges::find(workloads_, sizes_, &Workload::sizes);
    if (found == workloads_.end()) {
      found = workloads_.emplace(found, bench_, problem_, sizes_, config_from(task_.baseline()), config);
    }
    if (sizes_ == tuned_) found->require_something_to_verify();
    return *found;
  }

  std::unique_ptr<Variant> checked_variant(size_t config, const Sizes& sizes, int checks) {
    turn_to(config, sizes);
    const Config values = config_from(task_.configs().at(static_cast<int>(config)));
    Plan plan = plan_variant(*problem_, sizes, values, bench_.device);
    Workload& inputs = workload(values);
    std::unique_ptr<Variant> variant;
    {
      const DeviceLock::Hold hold = bench_.acquire(Use::kCompile, Phase::COMPILING);
      const double start = steady_seconds();
      variant = std::make_unique<Variant>(bench_.accelerator, inputs, std::move(plan));
      compile_ms_ = 1000 * (steady_seconds() - start);
    }
    const DeviceLock::Hold hold = bench_.acquire(Use::kRun, Phase::PREPARING);
    for (int check = 0; check < checks; ++check) variant->run_checked(bench_.phases, check == 1);
    return variant;
  }

  // Timed launches are verified too: a kernel may be right only the first time, or not every time.
  Outcome measure() {
    const std::unique_ptr<Variant> variant = checked_variant(0, tuned_, 1);
    Outcome outcome;
    {
      const DeviceLock::Hold hold = bench_.acquire(Use::kTime, Phase::PREPARING);
      const int64_t start = unix_microseconds();
      outcome = sample_trial([&] { return variant->run_timed(bench_.phases); },
                             task_.has_cutoff_ms() ? std::optional(task_.cutoff_ms()) : std::nullopt);
      outcome.timed_from_us = start;
      outcome.timed_until_us = unix_microseconds();
    }
    const DeviceLock::Hold hold = bench_.acquire(Use::kRun, Phase::PREPARING);
    variant->verify();
    outcome.compile_ms = compile_ms_;
    return outcome;
  }

  Outcome check() {
    constexpr int kChecksAtEachSize = 3;
    for (const wire::Settings& sizes : task_.sizes()) {
      checked_variant(0, sizes_from(sizes), kChecksAtEachSize);
    }
    return {};
  }

  // In turns, and each round begins with another, so that drift and slow spells fall on all alike.
  std::vector<Outcome> race() {
    const auto count = static_cast<size_t>(task_.configs_size());
    std::vector<std::unique_ptr<Variant>> variants;
    for (size_t config = 0; config < count; ++config) variants.push_back(checked_variant(config, tuned_, 1));
    std::vector<std::vector<double>> samples(count);
    double seconds = 0;
    for (size_t round = 0; !race_is_over(round, seconds); ++round) {
      const DeviceLock::Hold hold = bench_.acquire(Use::kTime, Phase::PREPARING);
      const double start = steady_seconds();
      for (size_t turn = 0; turn < count; ++turn) {
        turn_to((round + turn) % count, tuned_);
        Variant& variant = *variants[config_];
        variant.reset();
        samples[config_].push_back(sample_turn([&] { return variant.run_timed(bench_.phases); }));
        bench_.phases.enter(Phase::PREPARING);
        variant.verify();
      }
      seconds += steady_seconds() - start;
    }
    std::vector<Outcome> outcomes;
    for (config_ = 0; config_ < count; ++config_) {
      if (!outcomes.emplace_back(outcome_of(samples[config_])).ok()) throw VariantFailure(outcomes.back());
    }
    return outcomes;
  }

  Bench bench_;
  std::shared_ptr<const Problem> problem_;
  const wire::Task& task_;
  Sizes tuned_;
  std::list<Workload>& workloads_;  // the tuned size's first
  size_t config_ = 0;
  Sizes sizes_;
  double compile_ms_ = 0;
};

class KernelDevice final : public Device {
 public:
  KernelDevice(std::unique_ptr<Accelerator> accelerator, Descriptor descriptor, DeviceLock lock)
      : accelerator_(std::move(accelerator)), descriptor_(std::move(descriptor)), lock_(std::move(lock)) {}

  [[nodiscard]] const Descriptor& descriptor() const override { return descriptor_; }

  wire::Answer perform(const std::shared_ptr<const Problem>& problem, const wire::Task& task,
                       PhaseReporter& phases) override {
    return TaskInHand({*accelerator_, descriptor_, lock_, phases}, problem, task, workloads_).perform();
  }

 private:
  std::unique_ptr<Accelerator> accelerator_;
  Descriptor descriptor_;
  DeviceLock lock_;
  std::list<Workload> workloads_;
};

}  // namespace

std::unique_ptr<Device> make_kernel_device(std::unique_ptr<Accelerator> accelerator, Descriptor descriptor,
                                           DeviceLock lock) {
  return std::make_unique<KernelDevice>(std::move(accelerator), std::move(descriptor), std::move(lock));
}

}  // namespace tunefarm
