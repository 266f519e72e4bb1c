#include "worker/runner/devices/sim/simulated_subject.h"

#include <algorithm>

#include "common/system.h"
#include "common/wire/convert.h"
#include "worker/runner/measure/kernel_device.h"
#include "worker/runner/measure/measuring_loop.h"

namespace tunefarm::sim {
namespace {

// A kernel on a simulated GPU. A model estimates its time, and an interpreter verifies it at small sizes.
class SimulatedSubject final : public ExactSubject {
 public:
  SimulatedSubject(GpuSimulation& simulation, const Descriptor& device,
                   std::shared_ptr<const Problem> problem, const wire::Task& task, PhaseReporter& phases)
      : simulation_(simulation),
        bench_{
            .accelerator = simulation.accelerator, .device = device, .phases = phases, .is_host_cpu = true},
        problem_(std::move(problem)),
        task_(task) {}

  void select(const Case& selected) override {
    config_ = config_from(task_.configs(static_cast<int>(selected.config.value())));
    sizes_ = selected.sizes;
  }

  // Compiles the case, and measures it unless the task only compiles.
  Outcome evaluate() override {
    Outcome outcome;
    Accelerator::Compiled compiled{.milliseconds = 0};
    try {
      const bool only_compiles = task_.kind() == wire::Task::COMPILE;
      const Plan plan = only_compiles ? plan_to_compile(*problem_, task_)
                                      : plan_variant(*problem_, sizes_, config_, bench_.device);
      compiled = compile(plan);
      if (!only_compiles) outcome = measure(plan);
    } catch (const VariantFailure& error) {
      outcome = error.outcome();
    }
    if (outcome.status == Status::kTimeout) outcome.launch_limit_s = task_.launch_limit_s();
    outcome.compile_ms = compiled.milliseconds.value();
    outcome.resources = std::move(compiled.resources);
    return outcome;
  }

 private:
  [[nodiscard]] Accelerator::Compiled compile(const Plan& plan) const {
    bench_.phases.enter(Phase::COMPILING);
    const double start = steady_seconds();
    Accelerator::Compiled compiled = bench_.accelerator.compile(plan);
    compiled.milliseconds = 1000 * (steady_seconds() - start);
    return compiled;
  }

  // Returns the launch time limit as a number of interpreted instructions.
  [[nodiscard]] uint64_t instructions_of_a_timeout() const {
    constexpr double kInstructionsASecond = 2e6;
    constexpr double kMinSeconds = 4;
    constexpr double kMaxSeconds = 200;
    return static_cast<uint64_t>(kInstructionsASecond *
                                 std::clamp(task_.launch_limit_s(), kMinSeconds, kMaxSeconds));
  }

  // Estimates the variant's time. It verifies a finalist, and a trial if the problem has a reference.
  Outcome measure(const Plan& plan) {
    bench_.phases.enter(Phase::PREPARING);
    Timer::Result result = simulation_.timer.time(*problem_, sizes_, plan, instructions_of_a_timeout());
    if (result.time_ms > 1000 * task_.launch_limit_s() * static_cast<double>(plan.launches.size()))
      return timed_out(Phase::LAUNCHING, bench_.phases.limits());

    const bool is_finalist = task_.kind() == wire::Task::CHECK;
    if (is_finalist || (task_.kind() == wire::Task::MEASURE && problem_->verified)) {
      const Verifier::Candidate candidate{
          .problem = problem_,
          .tuned = sizes_,
          .config = config_,
          .baseline = config_from(task_.baseline()),
          .is_finalist = is_finalist,
          .instructions_of_a_timeout = instructions_of_a_timeout(),
          .longest_item = result.longest_item,
          .tests_worker = cutoff_of(task_) && cutoff_of(task_)->is_health_check};
      result.analysis.verified_sizes =
          simulation_.verifier.verify(bench_, simulation_.accelerator, candidate);
    }
    return {.timing = summarize({result.time_ms}), .analysis = std::move(result.analysis)};
  }

  GpuSimulation& simulation_;
  Bench bench_;
  std::shared_ptr<const Problem> problem_;
  const wire::Task& task_;
  Config config_;
  Sizes sizes_;
};

}  // namespace

wire::Answer perform_simulated_task(GpuSimulation& simulation, const Descriptor& device,
                                    const std::shared_ptr<const Problem>& problem, const wire::Task& task,
                                    PhaseReporter& phases) {
  SimulatedSubject subject(simulation, device, problem, task, phases);
  return perform_task(subject, task, phases);
}

}  // namespace tunefarm::sim
