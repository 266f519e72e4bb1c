#include "worker/runner/devices/sim/layouts.h"
#include "worker/runner/devices/sim/simulated_subject.h"
#include "worker/runner/supervisor_link.h"
#include "worker/runner/task_handler.h"

namespace tunefarm {
namespace {

// A simulated GPU. It estimates times with a model, and verifies kernels by interpreting them.
class SimulatedDevice final : public Device {
 public:
  SimulatedDevice(const DeviceSpec& spec, sim::Gpu gpu)
      : Device({spec.id.text, gpu.descriptor()}), simulation_(std::move(gpu)) {}

  wire::Answer perform(const std::shared_ptr<const Problem>& problem, const wire::Task& task,
                       PhaseReporter& phases) override {
    if (problem->module()) return layouts_.perform(problem, task, phases);
    // Interpreting is work for the host, whose own kernels must not be timed meanwhile.
    const DeviceHold hold(DeviceUse::kCompile, phases);
    return sim::perform_simulated_task(simulation_, identity().descriptor, problem, task, phases);
  }

 private:
  sim::GpuSimulation simulation_;
  sim::LayoutDevice layouts_{identity()};
};

}  // namespace

std::unique_ptr<Device> open_simulated_device(const DeviceSpec& spec) {
  const std::string& name = spec.id.name.value();
  if (const std::optional<Descriptor> chip = layout::find_chip(name))
    return std::make_unique<sim::LayoutDevice>(FoundDevice{spec.id.text, *chip});
  return std::make_unique<SimulatedDevice>(spec, sim::find_gpu(name));
}

}  // namespace tunefarm
