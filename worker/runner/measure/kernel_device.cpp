#include "worker/runner/measure/kernel_device.h"

#include "backends/registry.h"
#include "common/wire/convert.h"
#include "worker/runner/measure/kernel_subject.h"
#include "worker/runner/supervisor_link.h"

namespace tunefarm {
namespace {

class KernelDevice final : public Device {
 public:
  explicit KernelDevice(OpenDevice device)
      : Device(std::move(device.identity)), accelerator_(std::move(device.accelerator)) {}

  wire::Answer perform(const std::shared_ptr<const Problem>& problem, const wire::Task& task,
                       PhaseReporter& phases) override {
    const Bench bench{.accelerator = *accelerator_,
                      .device = identity().descriptor,
                      .phases = phases,
                      .is_host_cpu = !identity().lock_name};
    return perform_kernel_task(bench, problem, task, cache_);
  }

  void rest() override { cache_.keep_only_latest(); }

 private:
  std::unique_ptr<Accelerator> accelerator_;
  WorkloadCache cache_;
};

}  // namespace

Plan plan_to_compile(const Problem& problem, const wire::Task& task) {
  return (task.of_reference() ? plan_reference : plan_variant)(
      problem, sizes_from(task.sizes().at(0)), config_from(task.configs().at(0)), from_wire(task.device()));
}

std::unique_ptr<Device> open_kernel_device(const DeviceSpec& spec) {
  return std::make_unique<KernelDevice>(
      backend_called(spec.id.backend)
          .open(spec.stable_name.value_or(spec.id.name.value()), supervisors_binary_cache()));
}

}  // namespace tunefarm
