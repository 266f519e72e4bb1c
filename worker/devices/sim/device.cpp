#include "worker/device.h"

#include <algorithm>

#include "common/wire/convert.h"
#include "worker/devices/sim/answer.h"
#include "worker/devices/sim/layouts.h"
#include "worker/devices/sim/timer.h"
#include "worker/devices/sim/verifier.h"
#include "worker/measure/kernel_device.h"

namespace tunefarm {
namespace {

// A simulated GPU. It estimates times with a model, and verifies kernels by interpreting them.
class SimulatedDevice final : public Device {
 public:
  SimulatedDevice(const DeviceSpec& spec, sim::Gpu gpu)
      : Device({spec.id.text, gpu.descriptor()}),
        gpu_(std::move(gpu)),
        reference_folder_(spec.reference_folder) {}

  wire::Answer perform(const std::shared_ptr<const Problem>& problem, const wire::Task& task,
                       PhaseReporter& phases) override {
    if (problem->graph) return layouts_.perform(problem, task, phases);
    const Bench bench{accelerator_, identity().descriptor, lock_, phases, reference_folder_};
    // Interpreting is work for the host, whose own kernels must not be timed meanwhile.
    const DeviceLock::Hold hold = bench.acquire(DeviceLock::Use::kCompile, Phase::PREPARING);
    return sim::answer_each(task, phases,
                            [&](const Config& config) { return outcome_of(bench, problem, task, config); });
  }

 private:
  // Compiles one configuration, and measures it unless the task only compiles. A failure becomes the outcome.
  Outcome outcome_of(const Bench& bench, const std::shared_ptr<const Problem>& problem,
                     const wire::Task& task, const Config& config) {
    Outcome outcome;
    Accelerator::Compiled compiled{.milliseconds = 0};
    try {
      const Sizes tuned = sizes_from(task.sizes().at(0));
      const bool only_compiles = task.kind() == wire::Task::COMPILE;
      const Plan plan = only_compiles ? plan_to_compile(*problem, task)
                                      : plan_variant(*problem, tuned, config, bench.device);
      bench.phases.enter(Phase::COMPILING);
      const double start = steady_seconds();
      compiled = accelerator_.compile(plan);
      compiled.milliseconds = 1000 * (steady_seconds() - start);
      if (!only_compiles)
        outcome = measure(bench, task, plan, {problem, tuned, config, config_from(task.baseline())});
    } catch (const VariantFailure& error) {
      outcome = error.outcome();
    }
    if (outcome.status == Status::kTimeout) outcome.launch_limit_s = task.launch_limit_s();
    outcome.compile_ms = *compiled.milliseconds;
    outcome.resources = std::move(compiled.resources);
    return outcome;
  }

  // Estimates the variant's time, and verifies it if the task needs that. The launch time limit is converted
  // to a number of interpreted instructions.
  Outcome measure(const Bench& bench, const wire::Task& task, const Plan& plan,
                  sim::Verifier::Subject subject) {
    constexpr double kInstructionsASecond = 2e6;
    constexpr double kMinSeconds = 4;
    constexpr double kMaxSeconds = 200;
    bench.phases.enter(Phase::PREPARING);
    subject.instructions_of_a_timeout = static_cast<uint64_t>(
        kInstructionsASecond * std::clamp(task.launch_limit_s(), kMinSeconds, kMaxSeconds));
    sim::Timer::Result result =
        timer_.time(*subject.problem, subject.tuned, plan, subject.instructions_of_a_timeout);
    if (result.time_ms > 1000 * task.launch_limit_s() * static_cast<double>(plan.launches.size()))
      return timed_out(Phase::LAUNCHING, bench.phases.limits());
    subject.is_finalist = task.kind() == wire::Task::CHECK;
    subject.longest_item = result.longest_item;
    Outcome outcome{.timing = summarize({result.time_ms})};
    outcome.analysis = std::move(result.analysis);
    if (subject.is_finalist || (task.kind() == wire::Task::MEASURE && subject.problem->verified))
      outcome.analysis->verified_sizes = verifier_.verify(bench, accelerator_, subject);
    return outcome;
  }

  sim::Gpu gpu_;
  std::filesystem::path reference_folder_;
  DeviceLock lock_;
  sim::Binder binder_{gpu_};
  sim::InterpretingAccelerator accelerator_{binder_};
  sim::Timer timer_{gpu_, binder_};
  sim::Verifier verifier_;
  sim::LayoutDevice layouts_{identity()};
};

}  // namespace

std::unique_ptr<Device> open_simulated_device(const DeviceSpec& spec) {
  const std::string& name = spec.id.name;
  if (const std::optional<Descriptor> chip = layout::find_chip(name))
    return std::make_unique<sim::LayoutDevice>(FoundDevice{spec.id.text, *chip});
  return std::make_unique<SimulatedDevice>(spec, sim::find_gpu(name));
}

}  // namespace tunefarm
