#include "worker/measure/kernel_device.h"

#include <fmt/core.h>

#include <list>
#include <thread>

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
      } else if (task_.kind() == wire::Task::COMPILE) {
        outcomes.push_back(compile_only());
      } else {
        outcomes.push_back(task_.kind() == wire::Task::CHECK ? check() : measure());
      }
      for (const Outcome& outcome : outcomes) *answer.add_outcomes() = to_wire(outcome);
    } catch (const VariantFailure& error) {
      Outcome outcome = with_compilation(error.outcome());
      if (sizes_ != tuned_) outcome.evidence = fmt::format("at {}: {}", to_string(sizes_), outcome.evidence);
      *answer.add_outcomes() = to_wire(outcome);
      answer.set_failed_config(static_cast<uint32_t>(config_));
      answer.set_machine_bound(error.is_machine_bound());
      for (Workload& workload : workloads_) {
        if (outcome.status == Status::kWrongResult) workload.forget_mirrors();
      }
    }
    return answer;
  }

 private:
  [[nodiscard]] const Method& method() const { return problem_->overrides.method; }

  void turn_to(size_t config, const Sizes& sizes) {
    config_ = config;
    sizes_ = sizes;
    compiled_ = {};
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

  void compile(const Plan& plan) {
    const DeviceLock::Hold hold = bench_.acquire(Use::kCompile, Phase::COMPILING);
    const double start = steady_seconds();
    compiled_ = bench_.accelerator.compile(plan);
    if (!compiled_.milliseconds) compiled_.milliseconds = 1000 * (steady_seconds() - start);
  }

  [[nodiscard]] Outcome with_compilation(Outcome outcome) const {
    if (!compiled_.milliseconds) return outcome;
    outcome.compile_ms = *compiled_.milliseconds;
    outcome.resources = compiled_.resources;
    return outcome;
  }

  Outcome compile_only() {
    turn_to(0, tuned_);
    compile(plan_to_compile(*problem_, task_));
    return with_compilation({});
  }

  Retakes steady_launch(Variant& variant) const {
    return {[&] { return variant.run_timed(bench_.phases); },
            [&] { return bench_.accelerator.is_throttled(); },
            [&](double seconds) {
              bench_.phases.enter(Phase::PREPARING);
              std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
            }};
  }

  std::unique_ptr<Variant> checked_variant(size_t config, const Sizes& sizes, int checks) {
    turn_to(config, sizes);
    const Config values = config_from(task_.configs().at(static_cast<int>(config)));
    Plan plan = plan_variant(*problem_, sizes, values, bench_.device);
    Workload& inputs = workload(values);
    compile(plan);
    const DeviceLock::Hold hold = bench_.acquire(Use::kRun, Phase::PREPARING);
    auto variant = std::make_unique<Variant>(bench_.accelerator, inputs, std::move(plan));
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
      Retakes launch = steady_launch(*variant);
      outcome = sample_trial(std::ref(launch),
                             task_.has_cutoff_ms() ? std::optional(task_.cutoff_ms()) : std::nullopt);
      outcome.conditions = bench_.accelerator.conditions();
      outcome.conditions.merge(launch.counts());
      if (outcome.ok() && method().needs_energy()) {
        bench_.phases.enter(Phase::PREPARING);
        variant->verify();
        outcome.timing->set_power(variant->watts(bench_.phases), method().objective);
      }
      outcome.timed_from_us = start;
      outcome.timed_until_us = unix_microseconds();
    }
    const DeviceLock::Hold hold = bench_.acquire(Use::kRun, Phase::PREPARING);
    variant->verify();
    return with_compilation(std::move(outcome));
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
    std::vector<std::vector<double>> watts(count);
    double seconds = 0;
    for (size_t round = 0; !race_is_over(round, seconds); ++round) {
      const DeviceLock::Hold hold = bench_.acquire(Use::kTime, Phase::PREPARING);
      const double start = steady_seconds();
      for (size_t turn = 0; turn < count; ++turn) {
        turn_to((round + turn) % count, tuned_);
        Variant& variant = *variants[config_];
        variant.reset();
        samples[config_].push_back(sample_turn(steady_launch(variant)));
        bench_.phases.enter(Phase::PREPARING);
        variant.verify();
        if (method().needs_energy()) watts[config_].push_back(variant.watts(bench_.phases));
      }
      seconds += steady_seconds() - start;
    }
    std::vector<Outcome> outcomes;
    for (config_ = 0; config_ < count; ++config_) {
      if (!outcomes.emplace_back(outcome_of(samples[config_])).ok()) throw VariantFailure(outcomes.back());
      if (method().needs_energy())
        outcomes.back().timing->set_power(summarize(watts[config_]).time_ms, method().objective);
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
  Accelerator::Compiled compiled_;  // of the latest variant
};

class KernelDevice final : public Device {
 public:
  KernelDevice(std::unique_ptr<Accelerator> accelerator, FoundDevice identity, DeviceLock lock)
      : Device(std::move(identity)), accelerator_(std::move(accelerator)), lock_(std::move(lock)) {}

  wire::Answer perform(const std::shared_ptr<const Problem>& problem, const wire::Task& task,
                       PhaseReporter& phases) override {
    return TaskInHand({*accelerator_, identity().descriptor, lock_, phases}, problem, task, workloads_)
        .perform();
  }

 private:
  std::unique_ptr<Accelerator> accelerator_;

  DeviceLock lock_;
  std::list<Workload> workloads_;
};

}  // namespace

Plan plan_to_compile(const Problem& problem, const wire::Task& task) {
  return (task.of_reference() ? plan_reference : plan_variant)(
      problem, sizes_from(task.sizes().at(0)), config_from(task.configs().at(0)), from_wire(task.device()));
}

std::unique_ptr<Device> make_kernel_device(std::unique_ptr<Accelerator> accelerator, FoundDevice identity,
                                           DeviceLock lock) {
  return std::make_unique<KernelDevice>(std::move(accelerator), std::move(identity), std::move(lock));
}

}  // namespace tunefarm
